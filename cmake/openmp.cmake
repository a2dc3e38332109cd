# Gives libadjoin an OpenMP that no other library sees, and that sees no other.
#
# A shared one would take the place of the host's, or the host's of ours. And LLVM's and Intel's abort
# when they find the other in the process, which they do by a registration under a fixed name. So the
# library uses a copy of LLVM's in which each symbol, and that registration, has a private name.

function(adjoin_use_private_openmp target)
  find_library(OPENMP_LIBRARY omp REQUIRED)
  set(copy ${private_folder}/libadjoin-omp.so)
  set(renamings ${private_folder}/omp-renamings.txt)
  set(make_private ${PATCHELF} --rename-dynamic-symbols ${renamings})
  add_custom_command(OUTPUT ${copy} BYPRODUCTS ${renamings} DEPENDS ${OPENMP_LIBRARY} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${private_folder}
    COMMAND ${CMAKE_NM} --dynamic --defined-only --without-symbol-versions ${OPENMP_LIBRARY}
            > ${renamings}.all
    COMMAND sed -En "s/^[0-9a-f]+ [^A] (.+)$/\\1 \\1.adjoin/p" ${renamings}.all | sort -u > ${renamings}
    COMMAND ${CMAKE_STRIP} --strip-unneeded ${OPENMP_LIBRARY} -o ${copy}
    COMMAND env LC_ALL=C sed -i s/__KMP_REGISTERED_LIB/__ADJ_REGISTERED_LIB/g ${copy}
    COMMAND grep -q __ADJ_REGISTERED_LIB ${copy}
    COMMAND ${make_private} ${copy}
    COMMAND ${PATCHELF} --set-soname libadjoin-omp.so ${copy})
  target_sources(${target} PRIVATE ${copy})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${copy})
  target_link_libraries(${target} PRIVATE ${OPENMP_LIBRARY})
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND ${make_private} $<TARGET_FILE:${target}>
    COMMAND ${PATCHELF} --replace-needed libomp.so libadjoin-omp.so $<TARGET_FILE:${target}>)
endfunction()
