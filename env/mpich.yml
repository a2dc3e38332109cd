# The MPI that the tests and the benchmark start ranks with. `./dev test` installs it.
name: adjoin-mpich
channels:
  - conda-forge
dependencies:
  - mpich=5.0.1
  # A host that starts MPI itself. The tests import it into build.yml's Python.
  - mpi4py=4.1
  - python=3.12
