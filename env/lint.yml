# clang-tidy with Clang's own headers, without which it cannot parse. `./dev lint` installs them.
name: adjoin-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=21.1
  - clang-21=21.1
