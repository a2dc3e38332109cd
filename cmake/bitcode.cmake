# Compiles the stand-alone runtime's C files to LLVM bitcode, and embeds that in a library. See
# src/backend/cpu/standalone_runtime.h.

# Run as a script, it writes the C++ file OUTPUT, which defines NAME as the bytes of the file INPUT.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} digits HEX)
  file(SIZE ${INPUT} size)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes ${digits})
  file(WRITE ${OUTPUT} "#include <string_view>\n"
             "namespace adjoin::cpu { extern const std::string_view ${NAME}(\"${bytes}\", ${size}); }\n")
  return()
endif()

# LLVM cannot read the bitcode of a later version.
find_program(BITCODE_COMPILER clang-${LLVM_VERSION_MAJOR} HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

function(adjoin_embed_bitcode target)
  set(language -std=c17 -ffreestanding -fno-strict-aliasing -fno-strict-overflow -Wall -Wextra)
  # The target is replaced when the bitcode is linked, so nothing is tuned for this one. Without implicit
  # floats there are no vectors, and masking a half's sign does not become an op that calls halves.c.
  set(generic --no-default-config --target=x86_64-unknown-linux-gnu -O2 -fPIC -fno-ident
              -mno-implicit-float -fno-unroll-loops -fno-stack-protector -fno-asynchronous-unwind-tables)
  set(folder ${PROJECT_SOURCE_DIR}/src/backend/cpu/bitcode)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bitcode)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(stem ${PROJECT_BINARY_DIR}/bitcode/${name})
    add_custom_command(
      OUTPUT ${stem}.cpp
      COMMAND ${BITCODE_COMPILER} ${language} ${generic} -emit-llvm -c ${source} -o ${stem}.bc
      COMMAND ${CMAKE_COMMAND} -DNAME=${name}_bitcode -DINPUT=${stem}.bc -DOUTPUT=${stem}.cpp
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${source} ${folder}/runtime.h ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cpp)
  endforeach()

  # Never built: it gives the files compile commands, for clang-tidy and editors.
  add_library(adjoin-bitcode-commands OBJECT EXCLUDE_FROM_ALL ${sources})
  target_compile_options(adjoin-bitcode-commands PRIVATE ${language})
endfunction()
