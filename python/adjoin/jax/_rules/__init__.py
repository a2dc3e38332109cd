"""Importing this registers the rule of each primitive."""

from adjoin.jax._rules import (
    bits,
    callbacks,
    control,
    convolution,
    derivatives,
    elementwise,
    indexing,
    layout,
    linalg,
    products,
    random,
    reductions,
    reflectors,
    special,
    windows,
)

__all__ = [
    "bits", "callbacks", "control", "convolution", "derivatives", "elementwise", "indexing",
    "layout", "linalg", "products", "random", "reductions", "reflectors", "special", "windows",
]  # fmt: skip
