find_package(simdjson REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS gradbench/*.cpp)
add_executable(adjoin-gradbench ${sources})
set_target_properties(adjoin-gradbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(adjoin-gradbench PRIVATE gradbench)
target_link_libraries(adjoin-gradbench PRIVATE adjoin::adjoin simdjson::simdjson)

# The problems' C++ runs once, to be traced. Optimising it would only slow the build.
list(FILTER sources INCLUDE REGEX "/problems/")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)

add_executable(adjoin-scaling scaling.cpp)
set_target_properties(adjoin-scaling PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_options(adjoin-scaling PRIVATE -O1)
target_link_libraries(adjoin-scaling PRIVATE adjoin::adjoin)

add_executable(adjoin-by-hand peers/by_hand.cpp)
set_target_properties(adjoin-by-hand PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_options(adjoin-by-hand PRIVATE -O3 -march=native)

# Eigen's and Ceres's own derivatives at their best take long to compile, so only ./dev bench does.
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Ceres REQUIRED)
foreach(name arm bundle_adjustment)
  set(target adjoin-bench-${name})
  add_executable(${target} EXCLUDE_FROM_ALL eigen/${name}.cpp)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_compile_definitions(${target} PRIVATE NDEBUG)
  target_compile_options(${target} PRIVATE -O3 -march=native -fno-math-errno)
  target_link_libraries(${target} PRIVATE adjoin::adjoin Eigen3::Eigen Ceres::ceres ${CMAKE_DL_LIBS})
endforeach()

# The benchmark builds these itself, with XAD's folders. The target gives clang-tidy their commands.
add_library(adjoin-bench-branching OBJECT EXCLUDE_FROM_ALL branching/ours.cpp branching/xad.cpp)
target_include_directories(adjoin-bench-branching PRIVATE .)
target_link_libraries(adjoin-bench-branching PRIVATE adjoin::adjoin)
