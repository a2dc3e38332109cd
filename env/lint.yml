# clang-tidy with Clang's own headers, without which it cannot parse. `./dev lint` installs them.
# From version 22 it skips system headers, which makes it several times faster.
name: adjoin-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1
  - clang-22=22.1
