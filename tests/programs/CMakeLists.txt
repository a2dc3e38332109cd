# Tests of what is built, from the outside.

function(add_script_test name)
  add_test(NAME programs.${name} COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(programs.${name} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 600)
endfunction()

add_script_test(cli ADJOIN_PROGRAM=$<TARGET_FILE:adjoin-cli>)
if(NOT ADJOIN_SANITIZE)
  add_script_test(install ADJOIN_BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} OBJDUMP=${CMAKE_OBJDUMP})
  add_script_test(gpu_kit ADJOIN_BUILD=${PROJECT_BINARY_DIR} ADJOIN_SIMULATOR=$<TARGET_FILE:simulated_cublas>)
endif()
# The benchmark imports the Python package, so a sanitizer has to be loaded first.
add_script_test(gradbench ADJOIN_GRADBENCH=$<TARGET_FILE:adjoin-gradbench> ${preloading})

add_test(NAME programs.throw_ball COMMAND throw_ball)
set_tests_properties(programs.throw_ball PROPERTIES
                     PASS_REGULAR_EXPRESSION "Best angle: 39\\..*they agree")

# GradBench's recorded answers are kept beside the project, not in it.
set(ADJOIN_GRADBENCH_CHECK ${PROJECT_SOURCE_DIR}/../shared/gradbench/check CACHE FILEPATH
    "The script that plays GradBench's samples to a tool")
foreach(problem hello lse llsq gmm kmeans ode lstm ba ht det particle saddle)
  add_test(NAME programs.gradbench_samples.${problem}
           COMMAND sh -c "test -x \"$0\" || exit 77; exec \"$0\" \"$@\"" ${ADJOIN_GRADBENCH_CHECK}
                   --only ${problem} -- $<TARGET_FILE:adjoin-gradbench>)
  set_tests_properties(programs.gradbench_samples.${problem} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

# Never linked here. It gives clang-tidy a compile command for the files.
add_library(user_project OBJECT EXCLUDE_FROM_ALL user_project/main.cpp user_project/importer.cpp
            user_project/guest.cpp)
target_link_libraries(user_project PRIVATE adjoin::adjoin)
