# What `./dev gpu` needs beside NVIDIA's driver: cuBLAS, the sanitizer, and the peers built for CUDA.
name: adjoin-gpu-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cuda-version=12.9
  - cuda-sanitizer-api
  - libcublas
  - jax=0.10
  - jaxlib=0.10=cuda*
  - pytorch-gpu=2.10
  - pytest=9.1
