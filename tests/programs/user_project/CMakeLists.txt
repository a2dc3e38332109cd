# install_test.py builds this outside the checkout, with the system's CMake and compiler.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

# As the first release's manual has it, which must keep working.
find_package(adjoin 0.1 REQUIRED)
add_executable(user main.cpp)
target_compile_options(user PRIVATE -Wall -Wextra -Werror)
target_link_libraries(user PRIVATE adjoin::adjoin)

add_library(guest MODULE guest.cpp)
target_link_libraries(guest PRIVATE adjoin::adjoin)

add_executable(importer importer.cpp)
target_compile_options(importer PRIVATE -Wall -Wextra -Werror)
target_link_libraries(importer PRIVATE adjoin::onnx)
