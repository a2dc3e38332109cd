# The libraries whose answers the tests compare with ours. `./dev oracles` installs them.
name: adjoin-oracles
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - casadi=3.7
  - safetensors=0.8
  # What build.yml has for the tests.
  - numpy=2.5
  - scipy=1.18
  - pillow=12.3
  - pytest=9.1
  - pip
  - pip:
      # PyPI's newest, which conda-forge trails. It is pinned so that a new release cannot fail an
      # unrelated commit: raise it in a commit of its own.
      - jax==0.12.2
      # The node tests of the libonnx in build.yml. Later ones use opsets that it cannot read.
      - onnx==1.22.0
      # The peer in the benchmark of FFTs.
      - ducc0==0.42.0
