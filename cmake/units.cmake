# Neighbouring files instantiate the same templates, so compiling them together takes a third as long.
# Names must therefore be unique within a folder, in anonymous namespaces too.

option(ADJOIN_UNITS "Compile the files of a folder together" ON)
if(ADJOIN_UNITS)
  # GCC takes every file that is included for a header.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

# Replaces the absolute paths in the list `variable` by units that include them. A unit has the path of
# its first file, under units/ in the build folder, which is where scripts/tidy.py looks. CMake's own unity
# builds leave out any file that has options of its own.
function(adjoin_gather variable)
  if(NOT ADJOIN_UNITS)
    return()
  endif()
  set(most_files 14)
  list(TRANSFORM ${variable} REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  set(units)
  foreach(folder IN LISTS folders)
    set(files)
    foreach(file IN LISTS ${variable})
      cmake_path(GET file PARENT_PATH parent)
      if(parent STREQUAL folder)
        list(APPEND files ${file})
      endif()
    endforeach()
    list(LENGTH files count)
    math(EXPR parts "(${count} + ${most_files} - 1) / ${most_files}")
    math(EXPR size "(${count} + ${parts} - 1) / ${parts}")
    math(EXPR last "${count} - 1")
    foreach(start RANGE 0 ${last} ${size})
      list(SUBLIST files ${start} ${size} members)
      list(GET members 0 first)
      file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${first})
      list(TRANSFORM members REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
      string(JOIN "" text ${members})
      file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/units/${name} CONTENT "@text@" @ONLY)
      list(APPEND units ${PROJECT_BINARY_DIR}/units/${name})
    endforeach()
  endforeach()
  set(${variable} ${units} PARENT_SCOPE)
endfunction()
