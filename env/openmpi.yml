# The other family of MPI, which has an ABI of its own. `./dev test` installs it.
name: adjoin-openmpi
channels:
  - conda-forge
dependencies:
  - openmpi=5.0
