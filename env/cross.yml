# What the tests link and run AArch64 objects with. `./dev test` installs it.
name: adjoin-cross
channels:
  - conda-forge
dependencies:
  - gcc_impl_linux-aarch64=15.2
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10.2
