find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

# The library has the target name `adjoin`.
file(GLOB program_sources CONFIGURE_DEPENDS *.cpp)
adjoin_gather(program_sources)
add_executable(adjoin-cli ${program_sources})
set_target_properties(adjoin-cli PROPERTIES OUTPUT_NAME adjoin
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Errors are to name the user's files, and not the program's own lines.
target_compile_definitions(adjoin-cli PRIVATE ADJOIN_BUILDING_LIBRARY ADJOIN_VERSION="${PROJECT_VERSION}")
target_compile_options(adjoin-cli PRIVATE -O1)
target_link_libraries(adjoin-cli PRIVATE adjoin_internal adjoin::onnx CLI11::CLI11 Threads::Threads)
adjoin_install(adjoin-cli bin)
