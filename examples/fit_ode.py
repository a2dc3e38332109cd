"""Fits the four rates of a predator-prey model to noisy counts, and plots the fit.

SciPy's least_squares gets a Jacobian that is differentiated through the ODE solver.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import least_squares

import adjoin as aj

TRUE_RATES = np.array([1.1, 0.4, 0.9, 0.2])
START = np.array([8.0, 2.0])
YEARS = 15.0
SAMPLES = 60
STEPS_PER_SAMPLE = 20


def growth(counts: aj.Array, rates: aj.Array) -> aj.Array:
    prey, predators = counts
    birth, predation, death, conversion = rates
    return aj.stack(
        [prey * (birth - predation * predators), predators * (conversion * prey - death)]
    )


def simulate(rates: aj.Array) -> aj.Array:
    """The counts at each sample, by Runge-Kutta steps."""
    h = YEARS / (SAMPLES * STEPS_PER_SAMPLE)

    def step(_: aj.Array, y: aj.Array) -> aj.Array:
        k1 = growth(y, rates)
        k2 = growth(y + h / 2 * k1, rates)
        k3 = growth(y + h / 2 * k2, rates)
        k4 = growth(y + h * k3, rates)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    def to_next_sample(y: aj.Array, _: None) -> tuple[aj.Array, aj.Array]:
        y = aj.fori_loop(0, STEPS_PER_SAMPLE, step, y)
        return y, y

    counts: aj.Array = aj.scan(to_next_sample, START, length=SAMPLES)[1]
    return counts


def plot(observed: aj.Array, fitted: aj.Array, path: Path) -> None:
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    years = aj.arange(1, SAMPLES + 1) * YEARS / SAMPLES
    for column, name in enumerate(["prey", "predators"]):
        axes.plot(years, observed[:, column], ".", color=f"C{column}", label=f"{name}, counted")
        axes.plot(years, fitted[:, column], color=f"C{column}", label=f"{name}, fitted")
    axes.set(xlabel="years", ylabel="thousands")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("fit_ode.png"), help="where to save it")
    path = parser.parse_args().plot

    model = aj.jit(simulate)
    noise = 0.08 * aj.random.normal(aj.random.key(0), (SAMPLES, 2))
    observed = model(TRUE_RATES) * aj.exp(noise)

    def residuals(rates: aj.Array) -> aj.Array:
        return aj.log(simulate(rates) / observed).ravel()

    fit = least_squares(aj.jit(residuals), [1.0, 0.5, 1.0, 0.3], jac=aj.jit(aj.jacfwd(residuals)))
    print("true rates:  ", *(f"{rate:.3f}" for rate in TRUE_RATES))
    print("fitted rates:", *(f"{rate:.3f}" for rate in fit.x))
    plot(observed, model(fit.x), path)
    print(f"The plot is in {path}")


if __name__ == "__main__":
    main()
