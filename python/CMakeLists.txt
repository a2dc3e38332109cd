# The native modules: adjoin-python is adjoin._core, and adjoin-python-onnx is adjoin._onnx.
# scikit-build-core (which sets SKBUILD) installs them into a wheel. Any other build puts them in the
# build folder, beside links to the package's sources.

if(SKBUILD)
  if(NOT SKBUILD_SOABI MATCHES "^cpython-3([0-9]+)-x86_64-linux-gnu$")
    message(FATAL_ERROR "Adjoin needs CPython with the GIL on x86-64 Linux, not '${SKBUILD_SOABI}'")
  endif()
  set(abi ${SKBUILD_SOABI})
  # conda-forge's headers, since the user's Python may have been installed without its own.
  set(print_headers ${PROJECT_SOURCE_DIR}/dev python-headers 3.${CMAKE_MATCH_1})
else()
  find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
  set(abi cpython-3${Python_VERSION_MINOR}-x86_64-linux-gnu)
  set(print_headers ${Python_EXECUTABLE} -c "import sysconfig\nprint(sysconfig.get_path('include'))")
endif()
execute_process(COMMAND ${print_headers} OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_path(NANOBIND_DIR src/nb_combined.cpp HINTS ${Python_SITELIB} ${dependency_folder}/python3.12/site-packages
          PATH_SUFFIXES nanobind REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)

# What both modules are built on. nanobind's own CMake helpers would insist on the interpreter's headers.
set(common_sources convert.cpp exchange.cpp runtime.cpp)
list(TRANSFORM common_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/native/)
list(REMOVE_ITEM native_sources ${common_sources})
adjoin_gather(common_sources)
adjoin_gather(native_sources)
set(common adjoin-python-common)
add_library(${common} OBJECT ${common_sources} ${NANOBIND_DIR}/src/nb_combined.cpp)
target_include_directories(${common} PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(${common} SYSTEM PUBLIC ${headers} ${NANOBIND_DIR}/include
                                                   ${NANOBIND_DIR}/ext/robin_map/include ${DLPACK_INCLUDE_DIR})
# The bindings pass the user's Python line, so their own lines must not count as the caller's.
target_compile_definitions(${common} PUBLIC ADJOIN_BUILDING_LIBRARY NB_COMPACT_ASSERTIONS NDEBUG
                                            ADJOIN_VERSION="${PROJECT_VERSION}")
target_compile_options(${common} PUBLIC -O1 -fno-strict-aliasing)
target_link_libraries(${common} PUBLIC adjoin::adjoin)

set(package ${CMAKE_CURRENT_BINARY_DIR}/adjoin)
add_library(adjoin-python MODULE ${native_sources})
add_library(adjoin-python-onnx MODULE native/onnx/module.cpp)
adjoin_precompile(adjoin-python)
target_link_libraries(adjoin-python PRIVATE ${common})
target_link_libraries(adjoin-python-onnx PRIVATE ${common} adjoin::onnx)
set_target_properties(adjoin-python PROPERTIES OUTPUT_NAME _core.${abi})
set_target_properties(adjoin-python-onnx PROPERTIES OUTPUT_NAME _onnx.${abi})
set_target_properties(${common} adjoin-python adjoin-python-onnx PROPERTIES PREFIX ""
                      CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  adjoin_install(adjoin-python .)
  adjoin_install(adjoin-python-onnx .)
  include(${PROJECT_SOURCE_DIR}/cmake/licences.cmake)
  adjoin_install_licences(${SKBUILD_METADATA_DIR}/licenses)
  return()
endif()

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
