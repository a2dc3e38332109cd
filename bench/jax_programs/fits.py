"""Fits with Optimistix."""

from typing import Any

import numpy as np

from .common import Program, use_f64


def least_squares() -> Program:
    """Three peaks on a baseline, by Levenberg and Marquardt's method."""
    use_f64()
    import jax.numpy as jnp
    import optimistix as optx

    x = jnp.linspace(0, 10, 500)

    def spectrum(p: Any) -> Any:
        shapes = jnp.exp(-0.5 * ((x[:, None] - p["centres"]) / p["widths"]) ** 2)
        return shapes @ p["heights"] + p["baseline"]

    def fit(observed: Any, guess: Any) -> Any:
        solver = optx.LevenbergMarquardt(rtol=1e-8, atol=1e-8)
        return optx.least_squares(lambda p, y: spectrum(p) - y, solver, guess, observed).value

    def peaks(centres: Any, widths: Any, heights: Any, baseline: float) -> Any:
        given = {"centres": centres, "widths": widths, "heights": heights, "baseline": baseline}
        return {name: jnp.array(value, float) for name, value in given.items()}

    truth = peaks([2.3, 5.2, 7.4], [0.4, 0.7, 0.5], [2, 1, 3], 0.3)
    observed = spectrum(truth) + np.random.default_rng(0).normal(0, 0.05, len(x))
    return fit, (observed, peaks([2, 5, 8], [1, 1, 1], [1, 1, 1], 0))


def fit_sensitivity() -> Program:
    """How a fitted width depends on each observation, by the implicit function theorem."""
    import jax

    fit, arguments = least_squares()
    return jax.value_and_grad(lambda y, guess: fit(y, guess)["widths"][1]), arguments


def bfgs() -> Program:
    """Rosenbrock's valley in thirty dimensions."""
    use_f64()
    import jax.numpy as jnp
    import optimistix as optx

    def valley(x: Any, steepness: Any) -> Any:
        return jnp.sum(steepness * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    def minimum(start: Any, steepness: Any) -> Any:
        solver = optx.BFGS(rtol=1e-9, atol=1e-9)
        return optx.minimise(valley, solver, start, steepness, max_steps=4096).value

    return minimum, (jnp.zeros(30), jnp.asarray(100.0))
