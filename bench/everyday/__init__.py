"""Short array programs that people write every day, beside JAX and over a range of sizes."""
