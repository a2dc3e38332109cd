# What `./dev gpu` needs beside NVIDIA's driver. The peers bring cuBLAS with them.
name: adjoin-gpu-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cuda-sanitizer-api=13
  - gcc=12 # Triton compiles its launchers.
  - pytest=9.1
  - pip
  - pip:
      - diffrax==0.7.*
      - jax[cuda12]==0.11.*
      - torch==2.10.*
