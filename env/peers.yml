# The libraries that Adjoin is compared with. `./dev peers` installs them.
name: adjoin-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jax=0.10
  - pytorch-cpu=2.10
  - onnx=1.21
  - onnxruntime=1.24
  - casadi=3.7
  - sundials=7.9
  - libboost-headers=1.91
  - scipy=1.18
  - torchvision=0.25
  - pillow=12.3
  - safetensors=0.8
  - transformers=5.17
  - timm=1.0
  - onnxscript=0.5
  - pytest=9.1
