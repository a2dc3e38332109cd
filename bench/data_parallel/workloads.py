"""The models' inputs, and how every tool times and reports a step.

These are the steps of the network benchmark without batch norm, and its transformer block as a
classifier. Each of two ranks has that benchmark's batch, and one rank alone has both.
"""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from network_inputs import LEARNING_RATE, Workload, dense, summarise
from network_inputs import WORKLOADS as NETWORKS

# One step would not do: a rank that comes late to it finds the others waiting, and seems quick.
STEPS_IN_A_ROUND = 5
ROUNDS_A_SECOND = 60


def doubled(name: str, parameters: dict[str, tuple[int, ...]]) -> Workload:
    batch, *rest = NETWORKS[name].x
    return replace(NETWORKS[name], x=(2 * batch, *rest), parameters=parameters, is_step=True)


WORKLOADS = {
    "mlp": doubled("mlp", NETWORKS["mlp"].parameters),
    "cnn": doubled(
        "cnn", {"first": (32, 1, 3, 3), "second": (64, 32, 3, 3)} | dense("last", 64 * 7 * 7, 10)
    ),
    "transformer": doubled(
        "transformer", NETWORKS["transformer"].parameters | dense("last", 384, 10)
    ),
}


def time_steps(
    name: str, prepare: Callable[..., Callable[[], Any]], seconds: float, rank: int, size: int
) -> None:
    """`prepare` takes a rank's inputs, and gives what takes a step and returns the parameters.

    Every rank must take as many steps, so `seconds` only sets their number. Rank 0 reports the
    first step's gradient, and the mean step of the fastest round.
    """
    parameters, x, labels = WORKLOADS[name].inputs()
    before = [parameters[key].copy() for key in sorted(parameters)]
    step = prepare(parameters, x[rank::size].copy(), labels[rank::size].copy())
    changes = zip(before, step(), strict=True)
    gradient = [summarise((old - np.asarray(new)) / LEARNING_RATE) for old, new in changes]
    times = []
    for _ in range(max(3, round(ROUNDS_A_SECOND * seconds))):
        start = time.perf_counter_ns()
        for _ in range(STEPS_IN_A_ROUND):
            step()
        times.append((time.perf_counter_ns() - start) / STEPS_IN_A_ROUND)
    if rank == 0:
        print(json.dumps(gradient))
        print(json.dumps({"name": "evaluate", "nanoseconds": min(times)}))
