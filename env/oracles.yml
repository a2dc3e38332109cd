# The libraries whose answers the tests compare with ours. `./dev oracles` installs them.
name: adjoin-oracles
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - casadi=3.7
  - safetensors=0.8
  - pandas=3.0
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
      # The libraries whose programs adjoin.jax is tested and timed on.
      - blackjax==1.7.1
      - diffrax==0.7.2
      - equinox==0.13.8
      - flax==0.12.12
      - lineax==0.1.1
      - numpyro==0.22.0
      - optax==0.2.9
      - optimistix==0.1.0
      # MuJoCo without its viewer.
      - mujoco-core==4.2.0
      - mujoco-mjx==4.2.0
