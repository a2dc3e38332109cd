"""Functions whose gradients are taken without compiling, with one source for PyTorch and Adjoin."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

SIZES = [10, 1000, 100_000, 1_000_000]

# A function, and the argument to differentiate it in.
Problem = tuple[Callable[[Any], Any], Any]


def _normal(xp: Any, *shape: int, dtype: Any = np.float64) -> Any:
    values = np.random.default_rng(shape).normal(size=shape) / math.sqrt(shape[-1])
    return xp.asarray(values.astype(dtype))


def rosenbrock(xp: Any, size: int) -> Problem:
    return lambda x: xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2), _normal(xp, size)


def logistic(xp: Any, size: int) -> Problem:
    features = _normal(xp, size // 5, 5)
    return lambda w: xp.mean(xp.log1p(xp.exp(-(features @ w)))), _normal(xp, 5)


def network(xp: Any, size: int) -> Problem:
    side = math.isqrt(size)
    x, second = _normal(xp, 64, side, dtype=np.float32), _normal(xp, side, 10, dtype=np.float32)
    first = _normal(xp, side, side, dtype=np.float32)
    return lambda w: xp.mean((xp.tanh(x @ w) @ second) ** 2), first


def product_then_if(xp: Any, size: int) -> Problem:
    side = math.isqrt(size)
    b = _normal(xp, side + 1, side)

    def loss(a: Any) -> Any:
        total = xp.sum(xp.tanh(b @ a) ** 2)
        return xp.sqrt(total) if total > 1 else total

    return loss, _normal(xp, side, side)


def python_loop(xp: Any, size: int) -> Problem:
    def loss(x: Any) -> Any:
        for _ in range(10):
            x = x + 0.1 * xp.sin(x)
        return xp.sum(x * x)

    return loss, _normal(xp, size)


PROBLEMS = [rosenbrock, logistic, network, product_then_if, python_loop]
