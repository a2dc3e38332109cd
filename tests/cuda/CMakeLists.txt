# Stand-ins for NVIDIA's driver, cuBLAS and cuSOLVER, under their names. A test that loads them first makes the
# library use them, and so runs the same code, and the same PTX, as a GPU would.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/simulator)
file(GLOB sources CONFIGURE_DEPENDS simulator/*.cpp)
list(FILTER sources EXCLUDE REGEX "blas.cpp|solver.cpp")
adjoin_gather(sources)
add_library(simulated_driver SHARED ${sources})
add_library(simulated_cublas SHARED simulator/blas.cpp)
add_library(simulated_cusolver SHARED simulator/solver.cpp)
set_target_properties(simulated_cusolver PROPERTIES OUTPUT_NAME cusolver SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY ${folder})
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
set_target_properties(simulated_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(simulated_driver PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(simulated_driver SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS}) # For unordered_dense.
target_compile_options(simulated_driver PRIVATE -ffp-contract=off -fno-semantic-interposition)
target_link_libraries(simulated_cusolver PRIVATE simulated_driver)
# Loading this one loads all three.
target_link_libraries(simulated_cublas PRIVATE -Wl,--no-as-needed simulated_cusolver simulated_driver)

add_dependencies(cuda_tests simulated_cublas)
target_compile_definitions(cuda_tests PRIVATE ADJOIN_SIMULATOR="$<TARGET_FILE:simulated_cublas>")
target_link_libraries(cuda_tests PRIVATE ${CMAKE_DL_LIBS})

# Where NVIDIA's toolkit is installed, our declarations are held against its headers.
find_program(PTXAS ptxas)
if(PTXAS)
  file(REAL_PATH ${PTXAS} toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  if(EXISTS ${toolkit}/../include/cublas_api.h)
    target_include_directories(cuda_tests SYSTEM PRIVATE ${toolkit}/../include)
  endif()
endif()
