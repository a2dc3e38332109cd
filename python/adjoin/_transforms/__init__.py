"""What takes a function: `jit`, derivatives, `vmap`, control flow and custom rules."""
