"""What of a program's result is compared, and how closely."""

from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

from measure import F32_TOLERANCE, BenchmarkError, require_agreement
from suites import NETWORK_SLACK

from .inference import WARM_UP

# Adaptive solvers and fits stop at a tolerance, which magnifies rounding.
F64_TOLERANCE = 1e-6
# Printing every weight of a network would add to the peak memory.
MOST_ELEMENTS = 4096
FIRST_DRAWS = 3
# Each is some five standard errors of a chain with a few hundred independent draws.
MEAN_SLACK, LOG_SPREAD_SLACK = 0.5, 0.35


class Part(TypedDict):
    values: list[float]
    #: As a share of the largest value.
    tolerance: float
    slack: float


def part(values: Any, tolerance: float, slack: float) -> Part:
    flat = np.ravel(values)
    sample = flat[:: 1 + flat.size // MOST_ELEMENTS]
    return {"values": sample.astype(float).tolist(), "tolerance": tolerance, "slack": slack}


def of_arrays(arrays: Iterable[Any]) -> list[Part]:
    return [
        part(array, F32_TOLERANCE, NETWORK_SLACK)
        if array.dtype == np.float32
        else part(array, F64_TOLERANCE, 0)
        for array in arrays
    ]


def of_chain(draws: Any) -> list[Part]:
    """Rounding parts two chains after some tens of draws, so the rest agree only in moments."""
    draws = np.asarray(draws)
    means, spreads = draws[WARM_UP:].mean(axis=0), draws[WARM_UP:].std(axis=0)
    return [
        part(draws[:FIRST_DRAWS], F64_TOLERANCE, 0),
        *(part(mean, 0, MEAN_SLACK * spread) for mean, spread in zip(means, spreads, strict=True)),
        part(np.log(spreads), 0, LOG_SPREAD_SLACK),
    ]


def compare(name: str, expected: list[Part], actual: list[Part]) -> None:
    if len(expected) != len(actual):
        raise BenchmarkError(f"{name} gave {len(actual)} results, not {len(expected)}")
    for number, (theirs, ours) in enumerate(zip(expected, actual, strict=True)):
        limits = max(theirs["tolerance"], ours["tolerance"]), theirs["slack"]
        require_agreement(f"{name}'s result {number}", theirs["values"], ours["values"], *limits)
