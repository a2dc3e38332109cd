add_executable(throw_ball throw_ball.cpp)
target_link_libraries(throw_ball PRIVATE adjoin::adjoin)

add_executable(fashion_mnist fashion_mnist.cpp)
# Its C++ runs once, to be traced. Optimising it would only slow the build.
target_compile_options(fashion_mnist PRIVATE -O0)
target_link_libraries(fashion_mnist PRIVATE adjoin::adjoin)

add_executable(fine_tune_onnx fine_tune_onnx.cpp)
target_compile_options(fine_tune_onnx PRIVATE -O0)
target_link_libraries(fine_tune_onnx PRIVATE adjoin::onnx)

add_executable(split_stencil split_stencil.cpp)
target_compile_options(split_stencil PRIVATE -O0)
target_link_libraries(split_stencil PRIVATE adjoin::adjoin)

find_package(Eigen3 REQUIRED NO_MODULE)
add_executable(arm arm/main.cpp)
target_compile_options(arm PRIVATE -O0)
target_link_libraries(arm PRIVATE adjoin::adjoin Eigen3::Eigen)

find_package(Ceres REQUIRED)
add_executable(bundle_adjustment bundle_adjustment/main.cpp)
target_compile_options(bundle_adjustment PRIVATE -O0)
target_link_libraries(bundle_adjustment PRIVATE adjoin::adjoin Ceres::ceres)

add_subdirectory(hanging_chain)
add_subdirectory(cart_pole)
