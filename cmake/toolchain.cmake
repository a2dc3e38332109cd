# Without a compiler of the user's choosing, builds with the pinned toolchain that `./dev` installs.

if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED CMAKE_TOOLCHAIN_FILE)
  execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/dev toolchain OUTPUT_VARIABLE toolchain
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++ CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/dev exec ccache CACHE STRING "")
  set(CMAKE_PREFIX_PATH ${toolchain} ${CMAKE_PREFIX_PATH} CACHE STRING "" FORCE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
endif()
