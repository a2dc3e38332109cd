# Installs the licences of the toolchain's packages whose code is in a wheel.

# Conda keeps them with the unpacked package in its cache, and not in the environment.
function(adjoin_find_licences variable toolchain package)
  file(GLOB record ${toolchain}/conda-meta/${package}-[0-9]*.json)
  if(NOT record)
    message(FATAL_ERROR "A wheel needs the pinned toolchain, and ${toolchain} has no package ${package}")
  endif()
  file(READ ${record} text)
  string(JSON unpacked GET "${text}" extracted_package_dir)
  if(NOT IS_DIRECTORY ${unpacked}/info/licenses)
    message(FATAL_ERROR "${unpacked} is gone; remove ${toolchain}, and it will be installed again")
  endif()
  set(${variable} ${unpacked}/info/licenses PARENT_SCOPE)
endfunction()

function(adjoin_install_licences destination)
  cmake_path(GET dependency_folder PARENT_PATH toolchain)
  foreach(package cli11 dlpack eigen fmt libabseil libhwy libjpeg-turbo libonnx libopenblas libpng libprotobuf
                  libzlib llvm-openmp llvmdev nanobind onednn simdjson unordered_dense zstd)
    adjoin_find_licences(folder ${toolchain} ${package})
    install(DIRECTORY ${folder}/ DESTINATION ${destination}/${package} COMPONENT runtime)
  endforeach()

  # libgfortran is under the GPL 3 with GCC's exception, and libquadmath under the LGPL. Their packages
  # have only the exception, so the two licences come from the linker's package.
  adjoin_find_licences(folder ${toolchain} ld_impl_linux-64)
  install(DIRECTORY ${toolchain}/share/licenses/libgfortran/ DESTINATION ${destination}/gcc-runtime
          COMPONENT runtime)
  install(FILES ${folder}/COPYING3 ${folder}/COPYING.LIB DESTINATION ${destination}/gcc-runtime COMPONENT runtime)
endfunction()
