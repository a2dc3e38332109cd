# libadjoin: everything under src/ but src/onnx, with LLVM and OpenBLAS linked statically and hidden, so
# that no other copy in a process can take their calls, nor they its.

find_package(LLVM 21.1 REQUIRED CONFIG)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(OPENBLAS_ARCHIVE libopenblas.a REQUIRED)
find_library(FORTRAN_LIBRARY NAMES gfortran libgfortran.so.5 REQUIRED)
find_program(PATCHELF patchelf REQUIRED)
llvm_map_components_to_libnames(llvm_libraries orcjit passes bitreader bitwriter linker debuginfodwarf x86codegen
                                aarch64codegen nvptxcodegen)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
file(GLOB_RECURSE onnx_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/onnx/*.cpp)
list(REMOVE_ITEM sources ${onnx_sources})
adjoin_gather(sources)
adjoin_gather(onnx_sources)
adjoin_cover_readers(${sources} ${onnx_sources})
add_library(adjoin SHARED ${sources})
add_library(adjoin::adjoin ALIAS adjoin)
include(${CMAKE_CURRENT_LIST_DIR}/bitcode.cmake)
adjoin_embed_bitcode(adjoin)
# The toolchain's own library folder is one that CMake leaves out of the search path by itself.
cmake_path(GET OPENBLAS_ARCHIVE PARENT_PATH dependency_folder)
# For copies of libraries in which the symbols have private names.
set(private_folder ${PROJECT_BINARY_DIR}/lib/adjoin)
set_target_properties(adjoin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                        BUILD_RPATH "${private_folder};${dependency_folder}")

target_include_directories(adjoin PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:include>
                                  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(adjoin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Only the sparse solver sees Eigen.
set(sparse_sources ${sources})
list(FILTER sparse_sources INCLUDE REGEX "/src/kernels/sparse/")
get_target_property(eigen_folder Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
set_property(SOURCE ${sparse_sources} APPEND PROPERTY COMPILE_OPTIONS -isystem${eigen_folder})
adjoin_precompile(adjoin fmt/ranges.h)
target_compile_features(adjoin PUBLIC cxx_std_20)
target_compile_definitions(adjoin PRIVATE ADJOIN_BUILDING_LIBRARY)
# The interpreter defines each op's rounding, so the C++ compiler must not fuse its arithmetic.
target_compile_options(adjoin PRIVATE -ffp-contract=off -fno-semantic-interposition
                                      -fvisibility-inlines-hidden)
target_link_libraries(adjoin PRIVATE ${llvm_libraries} fmt::fmt ${OPENBLAS_ARCHIVE} ${FORTRAN_LIBRARY})
# The thread sanitizer's tool for OpenMP can serve only one copy of it.
if(NOT ADJOIN_SANITIZE)
  include(${CMAKE_CURRENT_LIST_DIR}/openmp.cmake)
  adjoin_use_private_openmp(adjoin)
endif()
target_link_libraries(adjoin PRIVATE OpenMP::OpenMP_CXX)
target_link_libraries(adjoin PRIVATE simdjson::simdjson ZLIB::ZLIB JPEG::JPEG PNG::PNG ${CMAKE_DL_LIBS})
# The build id is part of the key of the compile cache.
target_link_options(adjoin PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--no-undefined
                    LINKER:--build-id=md5
                    LINKER:--as-needed LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# A linker with a sysroot looks for the library's own dependencies only inside that sysroot.
target_link_options(adjoin INTERFACE "$<BUILD_INTERFACE:LINKER:-rpath-link,${dependency_folder}:${private_folder}>")

# For our own tools and tests, which also use the headers under src/.
add_library(adjoin_internal INTERFACE)
target_include_directories(adjoin_internal INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(adjoin_internal INTERFACE adjoin fmt::fmt)
