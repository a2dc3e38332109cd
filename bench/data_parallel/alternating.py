"""Run on two ranks. Tells the messages' cost from a machine whose cores change speed.

Within one job it takes turns at a step on one rank, on two that send nothing, and on two that do.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import adjoin as aj
from adjoin import distributed
from data_parallel.with_adjoin import prepare
from data_parallel.workloads import WORKLOADS

ROUNDS = 8
STEPS = {"mlp": 10, "cnn": 2, "transformer": 1}


def milliseconds(step: Callable[[], Any], count: int) -> float:
    """Of the slowest rank."""
    distributed.all_sum(())
    start = time.perf_counter()
    for _ in range(count):
        step()
    return float(aj.max(distributed.all_gather(1e3 * (time.perf_counter() - start) / count)))


def main() -> None:
    rank, size = distributed.rank(), distributed.size()
    for name, workload in WORKLOADS.items():
        parameters, x, labels = workload.inputs()
        share = parameters, x[rank::size], labels[rank::size]
        alone = prepare(name, False, parameters, x, labels) if rank == 0 else lambda: None
        steps = [alone, prepare(name, False, *share), prepare(name, True, *share)]
        times = [[milliseconds(step, STEPS[name]) for step in steps] for _ in range(ROUNDS + 1)]
        one, apart, two = np.median(times[1:], axis=0)
        if rank == 0:
            print(f"{name}: one rank {one:.1f} ms, two apart {apart:.1f}, together {two:.1f}")


if __name__ == "__main__":
    main()
