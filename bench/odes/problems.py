"""The problems, on any array library. problems.h.in has the same in C++."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The solution is wanted at so many evenly spaced times, the last of which is the end.
SAMPLES = 10
#: The values of rtol, two for each decade.
TOLERANCES = [10 ** (-k / 2) for k in range(6, 25)]
CELLS = 100


@dataclass(frozen=True)
class Problem:
    model: Callable[[Any, Any, Any], Any]
    start: NDArray[np.float64]
    parameters: NDArray[np.float64]
    end: float
    #: atol, as a multiple of rtol.
    floor: float
    is_stiff: bool = True

    @property
    def times(self) -> NDArray[np.float64]:
        return np.linspace(0, self.end, SAMPLES + 1)[1:]


def lotka_volterra(xp: Any, y: Any, p: Any) -> Any:
    return xp.stack([y[0] * (p[0] - p[1] * y[1]), y[1] * (p[3] * y[0] - p[2])])


def robertson(xp: Any, y: Any, p: Any) -> Any:
    slow, fast, back = p[0] * y[0], p[1] * y[1] * y[1], p[2] * y[1] * y[2]
    return xp.stack([back - slow, slow - back - fast, fast])


def hires(xp: Any, y: Any, p: Any) -> Any:
    binding = p[0] * y[5] * y[7]
    return xp.stack(
        [
            0.43 * y[1] + 8.32 * y[2] + 0.0007 - p[1] * y[0],
            p[1] * y[0] - 8.75 * y[1],
            0.43 * y[3] + 0.035 * y[4] - 10.03 * y[2],
            8.32 * y[1] + p[1] * y[2] - 1.12 * y[3],
            0.43 * y[5] + 0.43 * y[6] - 1.745 * y[4],
            0.69 * y[3] + p[1] * y[4] - 0.43 * y[5] + 0.69 * y[6] - binding,
            binding - p[2] * y[6],
            p[2] * y[6] - binding,
        ]
    )


def brusselator(xp: Any, y: Any, p: Any) -> Any:
    def diffusion(w: Any, edge: float) -> Any:
        padded = xp.concat([xp.full(1, edge), w, xp.full(1, edge)])
        return p[2] * (CELLS + 1) ** 2 * (padded[:-2] - 2 * w + padded[2:])

    u, v = y[:CELLS], y[CELLS:]
    reaction = u * u * v - p[1] * u
    return xp.concat([p[0] - u + reaction + diffusion(u, 1.0), diffusion(v, 3.0) - reaction])


WAVE = 1 + np.sin(2 * np.pi * np.arange(1, CELLS + 1) / (CELLS + 1))
PROBLEMS = {
    "LotkaVolterra": Problem(lotka_volterra, np.ones(2), np.array([1.5, 1, 3, 1]), 10, 1, False),
    "Robertson": Problem(robertson, np.array([1.0, 0, 0]), np.array([0.04, 3e7, 1e4]), 1e5, 1e-6),
    "Hires": Problem(
        hires, np.r_[1, np.zeros(6), 0.0057], np.array([280, 1.71, 1.81]), 321.8122, 1e-4
    ),
    "Brusselator": Problem(
        brusselator, np.r_[WAVE, np.full(CELLS, 3)], np.array([1, 3, 0.02]), 10, 1
    ),
}


def fastest(run: Callable[[], Any], least_seconds: float) -> float:
    """In seconds, after one run that may compile."""
    run()
    best, spent = math.inf, 0.0
    while spent <= least_seconds:
        start = time.perf_counter()
        run()
        seconds = time.perf_counter() - start
        best, spent = min(best, seconds), spent + seconds
    return best


def print_point(method: str, seconds: float, values: Any) -> None:
    """`values` has the axes (solution and then each sensitivity, unknown, time)."""
    print(json.dumps({"method": method, "seconds": seconds, "values": np.ravel(values).tolist()}))
