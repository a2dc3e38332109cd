"""The everyday kernels, with a file for each topic."""
