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
    random,
    reductions,
    reflectors,
    windows,
)

__all__ = [
    "bits", "callbacks", "control", "convolution", "derivatives", "elementwise", "indexing",
    "layout", "linalg", "random", "reductions", "reflectors", "windows",
]  # fmt: skip
