"""Work outside `jit`, beside NumPy, PyTorch and JAX."""
