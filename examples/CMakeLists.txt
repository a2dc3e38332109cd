add_executable(throw_ball throw_ball.cpp)
target_link_libraries(throw_ball PRIVATE adjoin::adjoin)

add_executable(fashion_mnist fashion_mnist.cpp)
# Its C++ runs once, to be traced. Optimising it would only slow the build.
target_compile_options(fashion_mnist PRIVATE -O0)
target_link_libraries(fashion_mnist PRIVATE adjoin::adjoin)

add_executable(fine_tune_onnx fine_tune_onnx.cpp)
target_compile_options(fine_tune_onnx PRIVATE -O0)
target_link_libraries(fine_tune_onnx PRIVATE adjoin::onnx)

add_subdirectory(hanging_chain)
add_subdirectory(cart_pole)
