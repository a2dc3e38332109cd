"""A direct solve of a 2-D Poisson problem and its gradient, beside SciPy's spsolve."""

import math
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

import adjoin as aj
from measure import TOLERANCE, require_agreement
from report import digits, line, titled
from suites import Settings

SIDE = 500


def table(settings: Settings) -> Iterator[str]:
    sparse, linalg = import_module("scipy.sparse"), import_module("scipy.sparse.linalg")
    row = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(SIDE, SIDE))
    theirs, b = sparse.kronsum(row, row).tocsc(), np.ones(SIDE**2)
    ours = aj.sparse.from_scipy(theirs)

    def solve(values: aj.Array) -> aj.Array:
        return aj.sparse.solve(ours.with_data(values), b)

    compiled, slope = aj.jit(solve), aj.jit(aj.grad(lambda values: aj.sum(solve(values) ** 2)))
    expected = linalg.spsolve(theirs, b).tolist()
    require_agreement("Adjoin", expected, compiled(ours.data).tolist(), TOLERANCE, 0)
    slope(ours.data)
    # Each run has other values than the one before, so that it cannot reuse the factors.
    runs: list[Callable[[], Any]] = [
        lambda: compiled(2 * ours.data),
        lambda: slope(ours.data),
        lambda: linalg.spsolve(theirs, b),
    ]
    best = [math.inf] * len(runs)
    for _ in range(settings.passes):
        for k, run in enumerate(runs):
            start = time.perf_counter()
            run()
            best[k] = min(best[k], time.perf_counter() - start)
    yield from (
        "",
        titled(["Unknowns", "Solve", "Gradient", "spsolve", "Gradient / solve", "x spsolve"]),
    )
    figures = [*(1e3 * seconds for seconds in best), best[1] / best[0], best[2] / best[0]]
    yield line([f"{SIDE**2:,}", *map(digits, figures)])
