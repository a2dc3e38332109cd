"""Everyday operations, each with one source for NumPy, JAX and Adjoin."""

import math
from typing import Any

import numpy as np

SIZES = [10, 100, 1000, 10_000, 100_000, 1_000_000]

# `xp` is the library, and `inputs` has the other names.
OPERATIONS = [
    "x + y",
    "x * 2.5",
    "x / y",
    "-x",
    "x ** 2",
    "positive ** 1.7",
    "single * single",
    "integers + 3",
    "integers % 7",
    "x > y",
    "mask & mask",
    "xp.abs(x)",
    "xp.sqrt(positive)",
    "xp.exp(x)",
    "xp.log(positive)",
    "xp.sin(x)",
    "xp.tanh(single)",
    "xp.floor(x)",
    "xp.isnan(x)",
    "xp.maximum(x, 0.0)",
    "xp.where(mask, x, y)",
    "xp.clip(x, -0.5, 0.5)",
    "x.astype(xp.float32)",
    "a + row",
    "a + a.T",
    "x[1:] - x[:-1]",
    "x[::2] * 3.0",
    "x.sum()",
    "xp.mean(x)",
    "xp.std(x)",
    "xp.max(x)",
    "xp.argmax(x)",
    "xp.sum(a, axis=0)",
    "xp.sum(a, axis=1)",
    "xp.count_nonzero(x > 0)",
    "xp.cumsum(x)",
    "xp.diff(x)",
    "xp.linalg.norm(x)",
    "x @ y",
    "a @ row",
    "a @ a",
    "a.T @ a",
    "xp.outer(row, row)",
    "xp.linalg.solve(regular, row)",
    "x[3]",
    "x[2:-2]",
    "a[:, 1]",
    "a.T",
    "a.reshape(-1)",
    "x[integers]",
    "x[mask]",
    "xp.concatenate([x, y])",
    "xp.stack([x, y])",
    "xp.roll(x, 3)",
    "xp.tile(x, 2)",
    "xp.flip(x)",
    "xp.pad(x, 2)",
    "xp.sort(x)",
    "xp.argsort(x)",
    "xp.ones(n)",
    "xp.arange(n)",
    "xp.linspace(0.0, 1.0, n)",
]


def inputs(xp: Any, size: int) -> dict[str, Any]:
    """Vectors of `size` elements, and square matrices of about as many."""
    random = np.random.default_rng(0)
    side = math.isqrt(size)
    arrays = {
        "x": random.normal(size=size),
        "y": random.normal(size=size),
        "positive": random.uniform(0.5, 2, size),
        "single": random.normal(size=size).astype(np.float32),
        "integers": random.integers(0, size, size),
        "mask": random.uniform(size=size) < 0.5,
        "a": random.normal(size=(side, side)),
        "regular": random.normal(size=(side, side)) + side * np.eye(side),
        "row": random.normal(size=side),
    }
    return {name: xp.asarray(array) for name, array in arrays.items()} | {"xp": xp, "n": size}
