# Everything needed to build, test and lint Adjoin. `./dev` installs it.
name: adjoin-build
channels:
  - conda-forge
dependencies:
  # GCC 12 and an old sysroot keep the library usable from a distribution's own compiler.
  - gxx_linux-64=12.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - llvmdev=21.1
  # It compiles the stand-alone runtime to bitcode, which that LLVM must be able to read.
  - clang-21=21.1
  # One thread pool: our kernels and OpenBLAS share LLVM's OpenMP.
  - llvm-openmp=23.1
  - openblas=0.3.34=openmp*
  # It runs on that pool too, through an adapter.
  - onednn=3.13=threadpool*
  - libonnx=1.22
  - libjpeg-turbo=3.2
  - libpng=1.6
  - zlib=1.3
  - zstd=1.5
  - libxml2-devel=2.15
  - fmt=12.2
  - unordered_dense=4.8
  - libhwy=1.4
  - cli11=2.7
  - gtest=1.18
  - simdjson=4.6
  - clang-tools=21.1
  - python=3.12
  - ruff=0.16
  - mypy=1.20
  - nanobind=2.12
  - dlpack=1.3
  - patchelf=0.19
  # For the tests and examples.
  - eigen=5.0
  - ceres-solver=2.2=cpu*
  - ipopt=3.14
  - numpy=2.5
  - scipy=1.18
  - mpmath=1.4
  - matplotlib-base=3.11
  - pytest=9.1
