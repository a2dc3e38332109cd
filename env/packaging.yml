# What checks a wheel and a source distribution. `./dev wheel` and `./dev check-wheel` install it.
name: adjoin-packaging
channels:
  - conda-forge
dependencies:
  - python=3.12
  - auditwheel=6.6
  - patchelf=0.19
  - python-build=1
  - twine>=6.1
