"""Times one of programs.py under the library that BENCH_LIBRARY names: NAME SECONDS."""

import sys
from typing import Any

import numpy as np

from programs import PROGRAMS, lib, xp
from timing import DEVICE, report


def main(name: str, seconds: str) -> None:
    function, given = PROGRAMS[name]()
    is_jax = lib.__name__ == "jax"
    # JAX takes its device from JAX_PLATFORMS.
    arguments = lib.tree.map(lambda x: xp.asarray(x, device=None if is_jax else DEVICE), given)
    compiled = lib.jit(function)

    def run() -> Any:
        return compiled(*arguments)

    def run_and_wait() -> Any:
        if is_jax:
            return lib.block_until_ready(compiled(*arguments))
        return [leaf.block_until_ready() for leaf in lib.tree.leaves(compiled(*arguments))]

    def to_json(result: Any) -> Any:
        return [np.asarray(leaf).tolist() for leaf in lib.tree.leaves(result)]

    report(run_and_wait if is_jax or DEVICE != "cpu" else run, to_json, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
