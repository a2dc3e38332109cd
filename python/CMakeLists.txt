# The `adjoin` package, assembled in the build folder: links to its sources, and the native module.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
set(ADJOIN_PYTHON_HEADERS "" CACHE PATH "The headers of another Python, to build a wheel's module for")
set(nanobind_root ${Python_SITELIB}/nanobind)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)

# What both native modules are built on.
set(common_sources convert.cpp exchange.cpp runtime.cpp)
list(TRANSFORM common_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/native/)
list(REMOVE_ITEM native_sources ${common_sources})
adjoin_gather(common_sources)
adjoin_gather(native_sources)

# nanobind's own CMake helpers serve only the one Python that CMake has found.
# `target` is adjoin._core, and `target`-onnx is adjoin._onnx.
function(add_native_modules target headers folder)
  set(common ${target}-common)
  add_library(${common} OBJECT ${ARGN} ${common_sources} ${nanobind_root}/src/nb_combined.cpp)
  target_include_directories(${common} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${common} SYSTEM PUBLIC ${headers} ${nanobind_root}/include
                                                     ${nanobind_root}/ext/robin_map/include ${DLPACK_INCLUDE_DIR})
  # The bindings pass the user's Python line, so their own lines must not count as the caller's.
  target_compile_definitions(${common} PUBLIC ADJOIN_BUILDING_LIBRARY NB_COMPACT_ASSERTIONS NDEBUG
                                              ADJOIN_VERSION="${PROJECT_VERSION}")
  target_compile_options(${common} PUBLIC -O1 -fno-strict-aliasing)
  target_link_libraries(${common} PUBLIC adjoin::adjoin)

  add_library(${target} MODULE ${ARGN} ${native_sources})
  add_library(${target}-onnx MODULE ${ARGN} native/onnx/module.cpp)
  adjoin_precompile(${target})
  target_link_libraries(${target} PRIVATE ${common})
  target_link_libraries(${target}-onnx PRIVATE ${common} adjoin::onnx)
  string(REGEX REPLACE ".*python3\\.([0-9]+)$" "cpython-3\\1-x86_64-linux-gnu" tag ${headers})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core.${tag})
  set_target_properties(${target}-onnx PROPERTIES OUTPUT_NAME _onnx.${tag})
  set_target_properties(${common} ${target} ${target}-onnx PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                        POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

set(package ${CMAKE_CURRENT_BINARY_DIR}/adjoin)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
                OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_native_modules(adjoin-python ${headers} ${package})

file(GLOB built_entries ${package}/*)
foreach(entry ${built_entries})
  if(IS_SYMLINK ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(MAKE_DIRECTORY ${package})
file(GLOB package_entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     adjoin/*.py adjoin/*.pyi adjoin/py.typed adjoin/*/__init__.py)
list(TRANSFORM package_entries REPLACE "^adjoin/([^/]+).*" "\\1")
foreach(name ${package_entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/adjoin/${name} ${package}/${name} SYMBOLIC)
endforeach()

# `./dev wheel` installs this component and `runtime` into the wheel's `adjoin` folder.
if(ADJOIN_PYTHON_HEADERS)
  add_native_modules(adjoin-wheel-module ${ADJOIN_PYTHON_HEADERS} ${CMAKE_CURRENT_BINARY_DIR}/wheel
                     EXCLUDE_FROM_ALL)
  # The linter would otherwise check each file twice.
  set_target_properties(adjoin-wheel-module adjoin-wheel-module-common adjoin-wheel-module-onnx
                        PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  adjoin_install(adjoin-wheel-module . python)
  adjoin_install(adjoin-wheel-module-onnx . python)
  install(DIRECTORY adjoin/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
endif()
