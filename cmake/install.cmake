# A tree that can be moved, and needs only the system's C and C++ libraries.
#
#   runtime      bin/adjoin, lib/libadjoin.so, lib/libadjoin_onnx.so, and in lib/adjoin/ what they use
#   development  include/adjoin/ and lib/cmake/adjoin/

include(CMakePackageConfigHelpers)

# Bundles what an installed program or library links. Further arguments go to install(CODE).
function(adjoin_bundle target destination)
  install(CODE "
    set(PATCHELF [[${PATCHELF}]])
    set(STRIP [[${CMAKE_STRIP}]])
    set(DEPENDENCY_FOLDER [[${dependency_folder}]])
    set(PRIVATE_FOLDER [[${private_folder}]])
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/bundle.cmake]])
    bundle_for([[${destination}]] [[$<TARGET_FILE_NAME:${target}>]])"
    ${ARGN})
endfunction()

# Further arguments go to install(TARGETS).
function(adjoin_install target destination)
  install(TARGETS ${target} ${ARGN} DESTINATION ${destination} COMPONENT runtime)
  adjoin_bundle(${target} ${destination} COMPONENT runtime)
endfunction()

adjoin_install(adjoin lib EXPORT adjoin)
adjoin_install(adjoin_onnx lib EXPORT adjoin)

# oneDNN is loaded by name, so nothing links it.
add_library(adjoin-newer-cxx SHARED ${CMAKE_CURRENT_LIST_DIR}/newer_cxx.cpp)
target_link_options(adjoin-newer-cxx PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/newer_cxx.map)
add_dependencies(adjoin adjoin-newer-cxx)
install(TARGETS adjoin-newer-cxx DESTINATION lib/adjoin COMPONENT runtime)
install(CODE "bundle_onednn()" COMPONENT runtime)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/adjoin DESTINATION include COMPONENT development)
install(EXPORT adjoin NAMESPACE adjoin:: FILE adjoinTargets.cmake DESTINATION lib/cmake/adjoin
        COMPONENT development)
# A project that asks for an earlier release must still find this one.
write_basic_package_version_file(adjoinConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/adjoinConfigVersion.cmake ${CMAKE_CURRENT_LIST_DIR}/adjoinConfig.cmake
              ${CMAKE_CURRENT_LIST_DIR}/adjoinCompile.cmake
        DESTINATION lib/cmake/adjoin COMPONENT development)
