# The libraries that Adjoin is compared with. `./dev peers` installs them.
name: adjoin-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jax
  - pytorch-cpu
  - onnx
  - onnxruntime
  - casadi
  - scipy
