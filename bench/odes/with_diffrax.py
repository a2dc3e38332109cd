"""Times Diffrax with forward sensitivities. The arguments are a problem, seconds and tolerances."""

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any

from jax_settings import synchronous_jax
from odes.problems import PROBLEMS, Problem, fastest, print_point

# Without its callbacks it is faster, and a NaN in a step that is then rejected does not end it.
os.environ["EQX_ON_ERROR"] = "nan"
jax = synchronous_jax()
diffrax = import_module("diffrax")
#: Tighter tolerances are left out once a solve takes this long.
MOST_SECONDS = 1.0


def with_sensitivities(problem: Problem, method: str) -> Any:
    def solve(p: Any, rtol: Any) -> Any:
        y = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, p: problem.model(jax.numpy, y, p)),
            getattr(diffrax, method)(),
            0.0,
            problem.end,
            None,
            problem.start,
            args=p,
            saveat=diffrax.SaveAt(ts=problem.times),
            stepsize_controller=diffrax.PIDController(rtol, rtol * problem.floor),
            adjoint=diffrax.ForwardMode(),
            max_steps=100_000,
            throw=False,
        ).ys
        return y, y

    def run(p: Any, rtol: Any) -> Any:
        slopes, y = jax.jacfwd(solve, has_aux=True)(p, rtol)
        return jax.numpy.concat([y.T[None], slopes.T])

    return jax.jit(run)


def main() -> None:
    name, seconds, *tolerances = sys.argv[1:]
    problem = PROBLEMS[name]
    p = jax.numpy.asarray(problem.parameters)
    for method in ("Kvaerno5", "Kvaerno3") if problem.is_stiff else ("Tsit5", "Dopri8"):
        solve = with_sensitivities(problem, method)
        for rtol in tolerances:
            run = partial(solve, p, jax.numpy.float64(rtol))
            best = fastest(run, float(seconds))
            print_point(method, best, run())
            if best > MOST_SECONDS:
                break


if __name__ == "__main__":
    main()
