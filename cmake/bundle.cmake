# Runs at install time, for install.cmake: copies the toolchain's libraries into lib/adjoin/.
# A wheel holds the same tree. auditwheel could bundle for it, but not for a C++ installation, and it
# would miss oneDNN, which is loaded by name.

cmake_policy(VERSION 3.25)

# A process can have only one of each, and the system's are new enough. The rest get private names.
set(from_the_system libstdc++.so.6 libgcc_s.so.1)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Bundles what `file` needs, and makes it look for that along `search_path`.
function(bundle_dependencies file search_path)
  execute_process(COMMAND ${PATCHELF} --print-needed ${file} OUTPUT_VARIABLE needed
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" needed "${needed}")
  set(renamings)
  foreach(name IN LISTS needed)
    if(EXISTS ${PRIVATE_FOLDER}/${name})
      bundle_library(${name} ${name})
    endif()
    if(name IN_LIST from_the_system OR NOT EXISTS ${DEPENDENCY_FOLDER}/${name})
      continue()
    endif()
    string(REGEX REPLACE "^lib" "libadjoin-" bundled_name ${name})
    list(APPEND renamings --replace-needed ${name} ${bundled_name})
    bundle_library(${name} ${bundled_name})
  endforeach()
  if(renamings)
    run(${PATCHELF} ${renamings} ${file})
  endif()
  run(${PATCHELF} --set-rpath ${search_path} ${file})
endfunction()

function(bundle_library name bundled_name)
  get_property(done GLOBAL PROPERTY adjoin_bundled)
  if(name IN_LIST done)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY adjoin_bundled ${name})
  set(copy $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/adjoin/${bundled_name})
  message(STATUS "Bundling: ${copy}")
  cmake_path(GET copy PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  # A running program may have an older copy mapped.
  file(REMOVE ${copy})
  if(EXISTS ${PRIVATE_FOLDER}/${name})
    # The build has already stripped and renamed it.
    file(COPY_FILE ${PRIVATE_FOLDER}/${name} ${copy})
  else()
    run(${STRIP} --strip-unneeded ${DEPENDENCY_FOLDER}/${name} -o ${copy})
  endif()
  if(NOT name STREQUAL bundled_name)
    run(${PATCHELF} --set-soname ${bundled_name} ${copy})
  endif()
  bundle_dependencies(${copy} $ORIGIN)
endfunction()

# See newer_cxx.cpp.
function(bundle_onednn)
  bundle_library(libdnnl.so.3 libadjoin-dnnl.so.3)
  set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/adjoin)
  run(${PATCHELF} --replace-needed libstdc++.so.6 libadjoin-newer-cxx.so ${folder}/libadjoin-dnnl.so.3)
  # That function's version gets a private name of the same length. Otherwise auditwheel would take it
  # for something that the system must provide.
  run(env LC_ALL=C sed -i "s/CXXABI_1\\.3\\.15/ADJOIN_1.3.15/g" ${folder}/libadjoin-dnnl.so.3
      ${folder}/libadjoin-newer-cxx.so)
endfunction()

# For a file that has just been installed in `destination`, below the prefix.
function(bundle_for destination file_name)
  file(RELATIVE_PATH to_lib /prefix/${destination} /prefix/lib)
  bundle_dependencies($ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${destination}/${file_name}
                      $ORIGIN/${to_lib}:$ORIGIN/${to_lib}/adjoin)
endfunction()
