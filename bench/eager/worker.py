"""Makes one of the eager suite's measurements, and prints a line of JSON for each case."""

import json
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from eager import gradients, operations

# The first operations that a session meets are on arrays of each of these sizes in turn.
FIRST_SIZES = [100, 10_000]
FIRST_COUNT = 50
# Small work is compiled once it has recurred.
MOST_WARMING_CALLS = 200
MOST_WARMING_SECONDS = 0.1


def fastest(timers: Sequence[timeit.Timer], seconds: float, passes: int) -> list[float]:
    """The timers take turns, after enough calls for all to have reached their speed."""
    counts = []
    for timer in timers:
        warming = time.perf_counter()
        timer.timeit(1)
        for _ in range(MOST_WARMING_CALLS):
            if time.perf_counter() - warming < MOST_WARMING_SECONDS:
                timer.timeit(1)
        count = 1
        while timer.timeit(count) < seconds:
            count *= 4
        counts.append(count)
    turns = [
        [timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)]
        for _ in range(passes)
    ]
    return [min(times) for times in zip(*turns, strict=True)]


def require_agreement(name: str, ours: Any, theirs: Any) -> None:
    expected = np.asarray(theirs)
    tolerance = 1e-4 if expected.dtype == np.float32 else 1e-9
    scale = np.max(np.abs(expected.astype(float)))
    np.testing.assert_allclose(np.asarray(ours), expected, 0, tolerance * scale, err_msg=name)


def race_numpy(seconds: float, passes: int) -> None:
    aj = import_module("adjoin")
    for size in operations.SIZES:
        both = [operations.inputs(xp, size) for xp in (aj, np)]
        for source in operations.OPERATIONS:
            require_agreement(source, *(eval(source, names) for names in both))
            timers = [timeit.Timer(source, globals=names) for names in both]
            print(json.dumps([source, size, *fastest(timers, seconds, passes)]))


def torch_gradient(torch: Any, function: Callable[[Any], Any], x: Any) -> Any:
    return torch.autograd.grad(function(x), x)[0]


def race_torch(seconds: float, passes: int) -> None:
    aj, torch = import_module("adjoin"), import_module("torch")
    for problem in gradients.PROBLEMS:
        for size in gradients.SIZES:
            function, x = problem(aj, size)
            ours = partial(aj.grad(function), x)
            function, x = problem(torch, size)
            theirs = partial(torch_gradient, torch, function, x.requires_grad_())
            require_agreement(problem.__name__, ours(), theirs())
            timers = [timeit.Timer(ours), timeit.Timer(theirs)]
            print(json.dumps([problem.__name__, size, *fastest(timers, seconds, passes)]))


def first_operations(library: str) -> None:
    xp = import_module(library)
    if library == "jax.numpy":
        import_module("jax").config.update("jax_enable_x64", True)
    every = [operations.inputs(xp, size) for size in FIRST_SIZES]
    start = time.perf_counter()
    for k, source in enumerate(operations.OPERATIONS[:FIRST_COUNT]):
        eval(source, every[k % len(every)]).block_until_ready()
    print(json.dumps(time.perf_counter() - start))


if __name__ == "__main__":
    if sys.argv[1] == "first":
        first_operations(sys.argv[2])
    else:
        race = race_numpy if sys.argv[1] == "numpy" else race_torch
        race(float(sys.argv[2]), int(sys.argv[3]))
