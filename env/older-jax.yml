# The oldest JAX that adjoin.jax supports. `./dev oracles` installs it.
name: adjoin-older-jax
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - pytest=9.1
  - pip
  - pip:
      - jax==0.11.1
