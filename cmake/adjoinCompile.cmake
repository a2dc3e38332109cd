# Compiles an ONNX model or IR text as a build step, into a library that needs no runtime:
#
#   adjoin_add_function(<name> <file> [GRAD <name>...] [OF <name>...] [DIM <name>=<size>...]
#                       [WEIGHTS <file>] [FUNCTION <name>] [TARGET <target>] [CPU <cpu>]
#                       [THREADS <count>] [BLAS] [CONVENTION <name>] [DERIVATIVES <order>]
#                       [DEPENDS <file>...])
#
# Linking the target <name> gives the C function and its header <name>.h. The options are those of
# `adjoin compile`. ADJOIN_PROGRAM, if set, names that program.
function(adjoin_add_function name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg BLAS "WEIGHTS;FUNCTION;TARGET;CPU;THREADS;CONVENTION;DERIVATIVES"
                        "GRAD;OF;DIM;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "adjoin_add_function cannot use '${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}'")
  endif()
  if(ADJOIN_PROGRAM)
    set(program ${ADJOIN_PROGRAM})
  elseif(TARGET adjoin-cli)
    set(program adjoin-cli)
  else()
    cmake_path(SET program NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin/adjoin)
  endif()
  cmake_path(ABSOLUTE_PATH file)
  if(arg_WEIGHTS)
    cmake_path(ABSOLUTE_PATH arg_WEIGHTS)
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT arg_TARGET)
    set(arg_TARGET ${CMAKE_SYSTEM_PROCESSOR})
  endif()

  set(options)
  foreach(option GRAD OF DIM WEIGHTS FUNCTION TARGET CPU THREADS CONVENTION DERIVATIVES)
    string(TOLOWER ${option} flag)
    foreach(value IN LISTS arg_${option})
      list(APPEND options --${flag} ${value})
    endforeach()
  endforeach()
  set(libraries m)
  if(arg_BLAS)
    list(APPEND options --blas)
    find_package(BLAS REQUIRED)
    list(APPEND libraries BLAS::BLAS)
  endif()
  if(arg_THREADS GREATER 1)
    find_package(OpenMP REQUIRED)
    list(APPEND libraries ${OpenMP_C_LIBRARIES} ${OpenMP_CXX_LIBRARIES})
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/adjoin_${name})
  add_custom_command(OUTPUT ${folder}/${name}.o ${folder}/${name}.h
                     COMMAND ${program} compile ${file} --quiet --name ${name} -o ${folder} ${options}
                     DEPENDS ${program} ${file} ${arg_WEIGHTS} ${arg_DEPENDS}
                     COMMENT "Compiling ${name} with Adjoin" VERBATIM)
  add_library(${name} STATIC ${folder}/${name}.o ${folder}/${name}.h)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if("C" IN_LIST languages)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  target_include_directories(${name} INTERFACE ${folder})
  target_link_libraries(${name} INTERFACE ${libraries})
endfunction()
