"""Recipes for a kernel's arguments. Nothing is drawn until the kernel is run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

Input = Callable[[np.random.Generator], Any]


def mapped(function: Callable[[Any], Any], source: Input) -> Input:
    return lambda generator: function(source(generator))


def cast(source: Input, dtype: DTypeLike) -> Input:
    return mapped(lambda x: x.astype(dtype), source)


def scaled(source: Input, factor: float) -> Input:
    return mapped(lambda x: x * factor, source)


def f64(*shape: int) -> Input:
    """Standard normal numbers."""
    return lambda generator: generator.standard_normal(shape)


def f32(*shape: int) -> Input:
    return cast(f64(*shape), np.float32)


def weights(*shape: int) -> Input:
    """In f32, and scaled so that a product along the last axis keeps its variance."""
    return cast(mapped(lambda x: x / np.sqrt(shape[-1]), f64(*shape)), np.float32)


def integers(limit: int, *shape: int) -> Input:
    """From 0 up to but not including the limit."""
    return lambda generator: generator.integers(0, limit, shape)


def positive_definite(*shape: int) -> Input:
    """Well-conditioned matrices in f64. The last size is that of both of their axes."""
    n = shape[-1]
    return mapped(lambda a: a @ np.swapaxes(a, -1, -2) / n + np.eye(n), f64(*shape, n))
