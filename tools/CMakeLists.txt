find_package(CLI11 REQUIRED)

# The library has the target name `adjoin`.
add_executable(adjoin-cli adjoin/main.cpp adjoin/module_passes.cpp adjoin/opt.cpp)
set_target_properties(adjoin-cli PROPERTIES OUTPUT_NAME adjoin
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(adjoin-cli PRIVATE ADJOIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(adjoin-cli PRIVATE adjoin_internal CLI11::CLI11)
adjoin_install(adjoin-cli bin runtime)
