# What builds the manual. `./dev docs` installs it.
name: adjoin-docs
channels:
  - conda-forge
dependencies:
  # The reference imports the package, so this is the Python of build.yml.
  - python=3.12
  - sphinx=9.1
  - myst-parser=5.0
  - doxygen=1.18
  # The gallery runs the examples.
  - numpy=2.5
  - scipy=1.18
  - matplotlib-base=3.11
  - pip
  - pip:
      # conda-forge's releases of these are too old for this Sphinx.
      - breathe==5.1.0
      - furo==2025.12.19
      # The reference imports adjoin.jax and adjoin.onnx.backend. These are as in oracles.yml.
      - jax==0.12.2
      - onnx==1.22.0
