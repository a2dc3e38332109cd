find_path(IPOPT_INCLUDE_DIR IpTNLP.hpp PATH_SUFFIXES coin-or REQUIRED)
find_library(IPOPT_LIBRARY ipopt REQUIRED)

add_executable(cart_pole main.cpp)
# Its C++ runs once, to be traced. Optimising it would only slow the build.
target_compile_options(cart_pole PRIVATE -O0)
target_include_directories(cart_pole SYSTEM PRIVATE ${IPOPT_INCLUDE_DIR})
target_link_libraries(cart_pole PRIVATE adjoin::adjoin ${IPOPT_LIBRARY})
