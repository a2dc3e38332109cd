# libadjoin_onnx: src/onnx, with ONNX's library and protobuf. libadjoin does not depend on it.

find_package(ONNX 1.22 REQUIRED CONFIG)

add_library(adjoin_onnx SHARED ${onnx_sources})
add_library(adjoin::onnx ALIAS adjoin_onnx)
set_target_properties(adjoin_onnx PROPERTIES EXPORT_NAME onnx
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

target_include_directories(adjoin_onnx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(adjoin_onnx PRIVATE ADJOIN_BUILDING_LIBRARY)
adjoin_precompile(adjoin_onnx fmt/ranges.h)
# It only traces; the time goes into the code that libadjoin generates.
target_compile_options(adjoin_onnx PRIVATE -O1 -fvisibility-inlines-hidden)
if(ADJOIN_SANITIZE STREQUAL thread)
  # Under this sanitizer protobuf's headers add a field to each message, which its library does not have.
  list(FILTER onnx_sources INCLUDE REGEX /src/onnx/proto/)
  set_source_files_properties(${onnx_sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread
                                                         SKIP_PRECOMPILE_HEADERS ON)
endif()
target_link_libraries(adjoin_onnx PUBLIC adjoin PRIVATE fmt::fmt ONNX::onnx protobuf::libprotobuf)
target_link_options(adjoin_onnx PRIVATE LINKER:--no-undefined LINKER:--as-needed
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

# A process often holds another protobuf or ONNX, of another version, and their symbols would mix with
# ours: some are shared even between libraries that are loaded apart. So the library uses copies of
# the two in which every such symbol has a private name.
set(renamings ${private_folder}/renamings.txt)
get_target_property(onnx_file ONNX::onnx LOCATION)
get_target_property(protobuf_file protobuf::libprotobuf LOCATION)
set(make_private ${PATCHELF} --rename-dynamic-symbols ${renamings})
set(use_private_copies ${PATCHELF})
foreach(library onnx protobuf)
  cmake_path(GET ${library}_file FILENAME name)
  list(APPEND use_private_copies --replace-needed ${name} libadjoin-${library}.so)
endforeach()

add_custom_command(OUTPUT ${renamings} DEPENDS ${onnx_file} ${protobuf_file} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${private_folder}
  COMMAND ${CMAKE_NM} --dynamic --defined-only --format=just-symbols ${onnx_file} ${protobuf_file}
          > ${renamings}.all
  COMMAND sed -En "s/^_?[^:\\/]*(onnx|protobuf)[^:\\/]*$/& &.adjoin/p" ${renamings}.all | sort -u > ${renamings})
foreach(library onnx protobuf)
  set(copy ${private_folder}/libadjoin-${library}.so)
  add_custom_command(OUTPUT ${copy} DEPENDS ${renamings} VERBATIM
    COMMAND ${CMAKE_STRIP} --strip-unneeded ${${library}_file} -o ${copy}
    COMMAND ${make_private} ${copy}
    COMMAND ${use_private_copies} ${copy}
    COMMAND ${PATCHELF} --set-soname libadjoin-${library}.so ${copy}
    COMMAND ${PATCHELF} --force-rpath --set-rpath ${private_folder}:${dependency_folder} ${copy})
  set_property(TARGET adjoin_onnx APPEND PROPERTY LINK_DEPENDS ${copy})
  target_sources(adjoin_onnx PRIVATE ${copy})
endforeach()
add_custom_command(TARGET adjoin_onnx POST_BUILD VERBATIM
                   COMMAND ${make_private} $<TARGET_FILE:adjoin_onnx>
                   COMMAND ${use_private_copies} $<TARGET_FILE:adjoin_onnx>)
set_property(TARGET adjoin_onnx PROPERTY BUILD_RPATH ${private_folder} ${dependency_folder})
