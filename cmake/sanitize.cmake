# The builds of `./dev sanitize`, which need Clang. The runtime is shared, so that Python can preload it.

set(ADJOIN_SANITIZE "" CACHE STRING "address (with undefined behaviour, and ready for fuzzing) or thread")

# Lets the fuzzer see which paths it has taken through those of the sources that read files.
function(adjoin_cover_readers)
  if(ADJOIN_SANITIZE STREQUAL address)
    list(FILTER ARGN INCLUDE REGEX "/src/(ir|ops|files|data|onnx)/")
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS
                                -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endif()
endfunction()

if(NOT ADJOIN_SANITIZE)
  return()
endif()

if(ADJOIN_SANITIZE STREQUAL address)
  # Generated code has no signature for `function` to check.
  set(flags -fsanitize=address,undefined -fno-sanitize=function,vptr -fno-sanitize-recover=all)
  set(runtime asan)
  add_compile_definitions(ADJOIN_CHECKS_ADDRESSES _GLIBCXX_ASSERTIONS)
elseif(ADJOIN_SANITIZE STREQUAL thread)
  set(flags -fsanitize=thread)
  set(runtime tsan)
  add_compile_definitions(ADJOIN_CHECKS_THREADS)
else()
  message(FATAL_ERROR "ADJOIN_SANITIZE must be address or thread, not '${ADJOIN_SANITIZE}'")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
add_compile_definitions(ADJOIN_SANITIZED)
add_compile_options(${flags})
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.${runtime}-x86_64.so
                OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET sanitizer_runtime PARENT_PATH runtime_folder)
add_link_options(${flags} -shared-libsan LINKER:-rpath,${runtime_folder})
