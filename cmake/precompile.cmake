# Parsing the standard library is a third of a cold build. Our own headers are left out, so that
# editing one rebuilds only its users. scripts/tidy.py does the same for clang-tidy.

function(adjoin_precompile target)
  set(headers algorithm cmath deque filesystem functional map memory mutex numeric optional ranges set
              span string unordered_map unordered_set variant vector ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # For ccache.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()
