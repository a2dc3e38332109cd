# Clang with the sanitizers' and libFuzzer's runtimes, for `./dev sanitize` and `./dev fuzz`.
# The libraries and the C++ headers are those of build.yml.
name: adjoin-sanitize
channels:
  - conda-forge
dependencies:
  - clang-22=22.1
  - compiler-rt22=22.1
  - llvm-tools-22=22.1
