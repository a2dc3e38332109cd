"""Times one call of a compiled function from Python, beside JAX's.

./dev build adjoin-python && ./dev exec python bench/call_overhead.py
"""

import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from jax_settings import synchronous_jax
from measure import Tool, measure
from suites import jax_tool
from timing import report

CALLS = 2000
PASSES = 2
SECONDS = 0.2


def cases(jit: Any, xp: Any) -> dict[str, tuple[Callable[[Any], Any], Any]]:
    """A function and its argument for each kind of call."""
    scalar = jit(lambda x: xp.sin(x) * x + 1.0)
    total = jit(lambda tree: xp.sum(tree["w"][0] * tree["w"][1]) + tree["b"])
    return {
        "a Python float": (scalar, 0.5),
        "a scalar array": (scalar, xp.asarray(0.5)),
        "a NumPy vector of 8": (jit(xp.sum), np.ones(8)),
        "a tree of 3 arrays": (total, {"w": (xp.ones(8), xp.ones(8)), "b": xp.ones(())}),
    }


def time_calls(name: str) -> None:
    """Under the library that BENCH_LIBRARY names."""
    is_jax = os.environ.get("BENCH_LIBRARY") == "jax"
    library = synchronous_jax() if is_jax else import_module("adjoin")
    function, argument = cases(library.jit, library.numpy if is_jax else library)[name]

    def call() -> Any:
        for _ in range(CALLS):
            result = function(argument)
        return result

    def call_and_wait() -> Any:
        for _ in range(CALLS):
            result = function(argument).block_until_ready()
        return result

    report(call_and_wait if is_jax else call, float, SECONDS)


def main() -> None:
    adjoin = import_module("adjoin")
    print(f"{'argument':22}{'Adjoin, µs':>12}{'JAX, µs':>10}{'ratio':>8}")
    for name in cases(adjoin.jit, adjoin):
        script = [__file__, name]
        found = measure([jax_tool(1, script), Tool("Adjoin", 1, [sys.executable, *script])], PASSES)
        ours, jaxs = (1e6 * found[tool, 1].seconds / CALLS for tool in ("Adjoin", "JAX"))
        print(f"{name:22}{ours:12.2f}{jaxs:10.2f}{ours / jaxs:8.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        time_calls(sys.argv[1])
    else:
        main()
