"""Times one of programs.py under the library that BENCH_LIBRARY names: NAME SECONDS."""

import sys
from typing import Any

import numpy as np

from programs import PROGRAMS, lib, xp
from timing import report


def main(name: str, seconds: str) -> None:
    function, given = PROGRAMS[name]()
    arguments = lib.tree.map(xp.asarray, given)
    compiled = lib.jit(function)

    def run() -> Any:
        return compiled(*arguments)

    def run_and_wait() -> Any:
        return lib.block_until_ready(compiled(*arguments))

    def to_json(result: Any) -> Any:
        return [np.asarray(leaf).tolist() for leaf in lib.tree.leaves(result)]

    report(run_and_wait if lib.__name__ == "jax" else run, to_json, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
