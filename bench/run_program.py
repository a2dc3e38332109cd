"""Times one of programs.py under the library that BENCH_LIBRARY names: NAME SECONDS."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from programs import PROGRAMS, lib, xp
from timing import DEVICE, report


def waiting_call(function: Callable[..., Any], given: Any) -> Callable[[], Any]:
    """Gives what calls the compiled function, and returns once its results are ready."""
    is_jax = lib.__name__ == "jax"
    # JAX takes its device from JAX_PLATFORMS.
    arguments = lib.tree.map(lambda x: xp.asarray(x, device=None if is_jax else DEVICE), given)
    run = partial(lib.jit(function), *arguments)
    if is_jax:
        return lambda: lib.block_until_ready(run())
    if DEVICE == "cpu":
        return run

    def run_and_wait() -> Any:
        leaves = lib.tree.leaves(run())
        leaves[-1].block_until_ready()  # All kernels run in order, on one stream.
        return leaves

    return run_and_wait


def main(name: str, seconds: str) -> None:
    def to_json(result: Any) -> Any:
        return [np.asarray(leaf).tolist() for leaf in lib.tree.leaves(result)]

    report(waiting_call(*PROGRAMS[name]()), to_json, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
