"""Our solves: alone with their sensitivities, and as an ensemble."""

from collections.abc import Callable
from typing import Any

import numpy as np

import adjoin as aj
from odes.problems import Problem, fastest

ENSEMBLE = 10_000
ENSEMBLE_RTOL = 1e-6


def methods_for(problem: Problem) -> tuple[str, str]:
    return ("Rodas5P", "Radau") if problem.is_stiff else ("Tsit5", "DOP853")


def solve(problem: Problem, method: Any, p: aj.Array, rtol: aj.Array | float) -> Any:
    def fun(_: aj.Array, y: aj.Array) -> Any:
        return problem.model(aj, y, p)

    span, atol = (0, problem.end), rtol * problem.floor
    return aj.integrate.solve_ivp(
        fun, span, problem.start, method, problem.times, rtol=rtol, atol=atol
    ).y


def with_sensitivities(problem: Problem, method: str) -> Any:
    def run(p: aj.Array, rtol: aj.Array) -> aj.Array:
        slopes, y = aj.jacfwd(lambda p: (solve(problem, method, p, rtol),) * 2, has_aux=True)(p)
        return aj.concat([y[None], aj.moveaxis(slopes, -1, 0)])

    return aj.jit(run)


def time_ensemble(
    problem: Problem, has_gradient: bool, threads: int, seconds: float
) -> list[float]:
    """In one batch on so many threads, and one by one in a compiled loop."""

    def loss(p: aj.Array) -> aj.Array:
        return aj.sum(solve(problem, methods_for(problem)[0], p, ENSEMBLE_RTOL) ** 2)

    one: Callable[[aj.Array], Any] = aj.value_and_grad(loss) if has_gradient else loss
    spread = np.random.default_rng(0).uniform(0.8, 1.25, (ENSEMBLE, len(problem.parameters)))
    members = aj.asarray(problem.parameters * spread)

    def in_turn(members: aj.Array) -> Any:
        # Each solve's parameters wait for the result before, so the loop cannot become a batch.
        def next_member(last: aj.Array, p: aj.Array) -> tuple[aj.Array, Any]:
            result = one(aj.where(last < 0, last, p))
            return aj.tree.leaves(result)[0], result

        return aj.scan(next_member, 0.0, members)[1]

    batch, loop = aj.jit(aj.vmap(one), threads=threads), aj.jit(in_turn, threads=1)
    for ours, theirs in zip(
        aj.tree.leaves(batch(members)), aj.tree.leaves(loop(members)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-6 * np.abs(theirs).max())
    return [fastest(lambda: batch(members), seconds), fastest(lambda: loop(members), seconds)]
