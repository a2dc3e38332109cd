# What the GPU kit holds beside the runtime: the Python package, and the GPU's tests and benchmark.
# scripts/gpu_kit/pack.py installs both components, and makes one archive of them.

function(adjoin_add_to_kit target destination)
  install(TARGETS ${target} DESTINATION ${destination} COMPONENT gpu-kit EXCLUDE_FROM_ALL)
  adjoin_bundle(${target} ${destination} COMPONENT gpu-kit EXCLUDE_FROM_ALL)
endfunction()

adjoin_add_to_kit(adjoin-python python/adjoin)
adjoin_add_to_kit(adjoin-python-onnx python/adjoin)
adjoin_add_to_kit(cuda_tests bin)

foreach(folder python/adjoin tests/python/gpu tests/python/support bench scripts/gpu_kit)
  install(DIRECTORY ${folder}/ DESTINATION ${folder} COMPONENT gpu-kit EXCLUDE_FROM_ALL
          FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endforeach()
install(FILES pyproject.toml DESTINATION . COMPONENT gpu-kit EXCLUDE_FROM_ALL)
install(FILES docs/gpu.md DESTINATION docs COMPONENT gpu-kit EXCLUDE_FROM_ALL)
install(FILES tests/python/conftest.py DESTINATION tests/python COMPONENT gpu-kit EXCLUDE_FROM_ALL)

# GoogleTest needs a newer C++ library than a system may have. Only its program loads this one.
file(REAL_PATH ${dependency_folder}/libstdc++.so.6 cxx_library)
install(CODE "
  file(MAKE_DIRECTORY \${CMAKE_INSTALL_PREFIX}/lib/tests)
  run([[${CMAKE_STRIP}]] --strip-unneeded [[${cxx_library}]] -o \${CMAKE_INSTALL_PREFIX}/lib/tests/libstdc++.so.6)
  run([[${PATCHELF}]] --add-rpath $ORIGIN/../lib/tests \${CMAKE_INSTALL_PREFIX}/bin/cuda_tests)"
  COMPONENT gpu-kit EXCLUDE_FROM_ALL)
