find_package(GTest REQUIRED)
include(GoogleTest)

# One program for each folder, so that editing a test relinks little.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_settings INTERFACE ADJOIN_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# The time goes into the library and the code it generates, not into the tests' own code.
target_compile_options(test_settings INTERFACE -O0)
target_link_libraries(test_settings INTERFACE adjoin_internal)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(test_headers EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE test_settings GTest::gmock GTest::gtest_main)
adjoin_precompile(test_headers random gmock/gmock.h fmt/ranges.h)

# The CPU's cases and random programs serve the GPU's tests too.
file(GLOB cases CONFIGURE_DEPENDS compiler/generate_*.cpp compiler/numbers.cpp compiler/random_programs.cpp
     library/op_cases*.cpp passes/accuracy.cpp)
set(case_units ${cases})
adjoin_gather(case_units)
add_library(test_cases STATIC ${case_units})
target_link_libraries(test_cases PUBLIC test_settings GTest::gmock GTest::gtest_main)
target_precompile_headers(test_cases REUSE_FROM test_headers)

# fmt leaves __OPTIMIZE__ defined, which breaks GCC's intrinsics if they come after it.
file(GLOB eigen_tests CONFIGURE_DEPENDS library/eigen*.cpp library/sparse*.cpp)
set(eigen_units ${eigen_tests})
adjoin_gather(eigen_units)
set_source_files_properties(${eigen_units} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(REMOVE_ITEM sources ${cases} ${eigen_tests})
  adjoin_gather(sources)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_cases)
  target_precompile_headers(${folder}_tests REUSE_FROM test_headers)
  gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endforeach()

find_package(Eigen3 REQUIRED NO_MODULE)
target_sources(library_tests PRIVATE ${eigen_units})
target_link_libraries(library_tests PRIVATE Eigen3::Eigen)
target_link_libraries(standalone_tests PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(fuzz_tests PRIVATE adjoin::onnx)

add_subdirectory(cuda)

foreach(side start end)
  add_test(NAME compiler.guard_pages_at_the_${side}
           COMMAND compiler_tests --gtest_filter=RandomPrograms.EveryKindOfCheckOnEachProgram)
  set_tests_properties(compiler.guard_pages_at_the_${side} PROPERTIES ENVIRONMENT ADJOIN_GUARD_PAGES=${side})
endforeach()

# It links only in the build for fuzzing. In the others it gives clang-tidy a compile command.
add_executable(adjoin-fuzz EXCLUDE_FROM_ALL fuzz/driver/main.cpp)
target_link_libraries(adjoin-fuzz PRIVATE test_settings adjoin::onnx)
if(ADJOIN_SANITIZE STREQUAL address)
  target_sources(adjoin-fuzz PRIVATE fuzz/feeder.cpp fuzz/readers.cpp)
  target_link_libraries(adjoin-fuzz PRIVATE ${runtime_folder}/libclang_rt.fuzzer_no_main-x86_64.a)
endif()

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)

add_test(NAME layers COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/scripts/layers.py ${PROJECT_BINARY_DIR})

# Each file of IR is a test; check_ir.py explains the comments that hold its expectations.
file(GLOB ir_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} passes/*.ir loops/*.ir)
foreach(file ${ir_files})
  string(REPLACE "/" "." name ${file})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND Python::Interpreter passes/check_ir.py $<TARGET_FILE:adjoin-cli> ${file})
endforeach()

# The C++ of the docs, as a program.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md docs/*.inc)
add_custom_command(OUTPUT doc_examples.cpp DEPENDS ${pages} python/support/doc_code.py
                   COMMAND Python::Interpreter -m support.doc_code ${CMAKE_CURRENT_BINARY_DIR}/doc_examples.cpp
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
add_executable(doc_examples ${CMAKE_CURRENT_BINARY_DIR}/doc_examples.cpp)
target_compile_options(doc_examples PRIVATE -O0 -Wno-unused)
target_link_libraries(doc_examples PRIVATE adjoin::adjoin adjoin::onnx Eigen3::Eigen)

set(python_environment PYTHONPATH=${PROJECT_BINARY_DIR}/python ADJOIN_DOC_EXAMPLES=$<TARGET_FILE:doc_examples>
                       ADJOIN_CART_POLE=$<TARGET_FILE:cart_pole>
                       ADJOIN_FASHION_MNIST=$<TARGET_FILE:fashion_mnist> ADJOIN_PROGRAM=$<TARGET_FILE:adjoin-cli>
                       ADJOIN_FINE_TUNE=$<TARGET_FILE:fine_tune_onnx>)
list(APPEND python_environment ADJOIN_EXAMPLES=$<TARGET_FILE_DIR:arm>
                               ADJOIN_DISTRIBUTED_TESTS=$<TARGET_FILE:distributed_tests>
                               ADJOIN_SIMULATOR=$<TARGET_FILE:simulated_cublas>)
set(python_timeout 600)
if(ADJOIN_SANITIZE)
  # The thread sanitizer makes some files eight times as slow.
  set(python_timeout 2400)
  # Python itself leaks, and is not linked with the runtime.
  set(preloading LD_PRELOAD=${sanitizer_runtime}:${dependency_folder}/libstdc++.so.6 LSAN_OPTIONS=detect_leaks=0)
  list(APPEND python_environment ${preloading})
endif()
file(GLOB python_tests CONFIGURE_DEPENDS python/*/test_*.py)
foreach(file ${python_tests})
  cmake_path(GET file STEM name)
  add_test(NAME python.${name} COMMAND Python::Interpreter -m pytest -q -rs ${file})
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${python_environment}" TIMEOUT ${python_timeout})
endforeach()

add_subdirectory(programs)
