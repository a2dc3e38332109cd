cmake_minimum_required(VERSION 3.25)
include(cmake/toolchain.cmake)
project(adjoin VERSION 0.1.0 LANGUAGES C CXX)

option(ADJOIN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(cmake/library.cmake)
include(cmake/onnx.cmake)
include(cmake/install.cmake)
include(cmake/adjoinCompile.cmake)

foreach(folder tools examples bench python)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

if(ADJOIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
