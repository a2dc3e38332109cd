"""Times one call of a compiled function from Python, beside JAX's.

./dev build adjoin-python && ./dev peers python bench/call_overhead.py
"""

import importlib
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import adjoin as aj

CALLS = 2000
PASSES = 15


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


def microseconds(statement: str, function: Any, argument: Any) -> float:
    seconds = timeit.timeit(statement, globals={"f": function, "x": argument}, number=CALLS)
    return 1e6 * seconds / CALLS


def main() -> None:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    theirs = cases(jax.jit, jax.numpy)
    print(f"{'argument':22}{'Adjoin, µs':>12}{'JAX, µs':>10}{'ratio':>8}")
    for name, (function, argument) in cases(aj.jit, aj).items():
        peer, peer_argument = theirs[name]
        np.testing.assert_allclose(function(argument), peer(peer_argument))
        passes = [
            (
                microseconds("f(x)", function, argument),
                microseconds("f(x).block_until_ready()", peer, peer_argument),
            )
            for _ in range(PASSES)
        ]
        ours, jaxs = map(min, zip(*passes, strict=True))
        print(f"{name:22}{ours:12.2f}{jaxs:10.2f}{ours / jaxs:8.2f}")


if __name__ == "__main__":
    main()
