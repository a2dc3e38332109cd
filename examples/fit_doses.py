"""Fits a pharmacokinetic model to the blood levels after repeated doses, with standard errors.

A tablet is absorbed from the gut into the blood, from which an enzyme that saturates clears it. The
Jacobian for the fit, and the Hessian for the errors, are differentiated through the ODE solver.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import least_squares

import adjoin as aj
from adjoin.integrate import solve_ivp

NAMES = ["absorption (1/h)", "volume (L)", "top clearance (mg/h)", "half saturation (mg/L)"]
TRUE_VALUES = np.array([1.2, 30.0, 25.0, 4.0])
GUESS = np.array([0.5, 50.0, 15.0, 2.0])
DOSE_HOURS = np.array([0.0, 12.0, 24.0, 36.0])
DOSES = np.array([400.0, 200.0, 200.0, 200.0])
SAMPLE_HOURS = np.array([0.25, 0.5, 1, 2, 4, 8, 12, 13, 18, 24, 25, 30, 36, 37, 40, 48, 54, 60, 66])
NOISE = 0.05


def levels(logarithms: aj.Array, hours: np.ndarray) -> aj.Array:
    """In mg/L. The parameters are given by their logarithms, which keeps them positive."""
    absorption, volume, top_clearance, half_saturation = aj.exp(logarithms)

    def flows(_: aj.Array, mg: dict[str, aj.Array]) -> dict[str, aj.Array]:
        level = mg["blood"] / volume
        absorbed = absorption * mg["gut"]
        cleared = top_clearance * level / (half_saturation + level)
        return {"gut": -absorbed, "blood": absorbed - cleared}

    def swallow(index: aj.Array, _: aj.Array, mg: dict[str, aj.Array]) -> dict[str, aj.Array]:
        return {**mg, "gut": mg["gut"] + aj.asarray(DOSES)[index]}

    empty = {"gut": 0.0, "blood": 0.0}
    span = (0, hours[-1])
    solution = solve_ivp(
        flows, span, empty, "Tsit5", hours, rtol=1e-8, jump_times=DOSE_HOURS, jump=swallow
    )
    in_blood: aj.Array = solution.y["blood"]
    return in_blood / volume


def plot(measured: aj.Array, fitted: np.ndarray, covariance: np.ndarray, path: Path) -> None:
    hours = np.linspace(0, SAMPLE_HOURS[-1], 400)
    curve = np.asarray(levels(aj.asarray(fitted), hours))
    slopes = np.asarray(aj.jit(aj.jacfwd(lambda x: levels(x, hours)))(fitted))
    band = 2 * np.sqrt(np.einsum("ti,ij,tj->t", slopes, covariance, slopes))
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(hours, curve - band, curve + band, alpha=0.3, label="two standard errors")
    axes.plot(hours, curve, label="fitted")
    axes.plot(SAMPLE_HOURS, measured, "k.", label="measured")
    axes.plot(DOSE_HOURS, np.zeros_like(DOSE_HOURS), "^", label="doses")
    axes.set(xlabel="hours", ylabel="mg/L")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("fit_doses.png"), help="where to save it")
    path = parser.parse_args().plot

    noise = NOISE * aj.random.normal(aj.random.key(0), SAMPLE_HOURS.shape)
    measured = levels(aj.log(TRUE_VALUES), SAMPLE_HOURS) * aj.exp(noise)

    def residuals(logarithms: aj.Array) -> aj.Array:
        return aj.log(levels(logarithms, SAMPLE_HOURS) / measured)

    fit = least_squares(aj.jit(residuals), np.log(GUESS), jac=aj.jit(aj.jacfwd(residuals)))
    variance = 2 * fit.cost / (len(SAMPLE_HOURS) - len(GUESS))
    information = aj.jit(aj.hessian(lambda x: aj.sum(residuals(x) ** 2) / (2 * variance)))(fit.x)
    covariance = np.linalg.inv(information)
    values = np.exp(fit.x)
    errors = values * np.sqrt(np.diag(covariance))
    print(f"{'':24}{'true':>8}{'fitted':>8}{'error':>8}")
    for name, *row in zip(NAMES, TRUE_VALUES, values, errors, strict=True):
        print(f"{name:24}", *(f"{number:8.3f}" for number in row), sep="")
    plot(measured, fit.x, covariance, path)
    print(f"The plot is in {path}")


if __name__ == "__main__":
    main()
