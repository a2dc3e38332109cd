"""Finds the phase mask that makes one pulse leave a nonlinear fibre as two, and plots them.

The gradient goes back through every Fourier transform of a split-step solver.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import adjoin as aj

POINTS = 512
WINDOW = 40.0
LENGTH = 1.5
STEPS = 100

TIMES = aj.linspace(-WINDOW / 2, WINDOW / 2, POINTS, endpoint=False)
FREQUENCIES = 2 * aj.pi * aj.fft.fftfreq(POINTS, WINDOW / POINTS)
SOURCE = 1 / aj.cosh(TIMES)
# Two pulses with the energy of the source.
TARGET = 0.5 / aj.cosh(TIMES - 4) ** 2 + 0.5 / aj.cosh(TIMES + 4) ** 2


def propagate(field: aj.Array) -> tuple[aj.Array, aj.Array]:
    """Solves the nonlinear Schrodinger equation, for the last field and each step's power."""
    h = LENGTH / STEPS
    dispersion = aj.exp(-0.5j * h * FREQUENCIES**2)

    def step(u: aj.Array, _: None) -> tuple[aj.Array, aj.Array]:
        u = aj.fft.ifft(dispersion * aj.fft.fft(u))
        power = abs(u) ** 2
        return u * aj.exp(1j * h * power), power

    return aj.scan(step, field, length=STEPS)


def powers(mask: aj.Array) -> aj.Array:
    """Along the fibre, after the source's spectrum has been given these phases."""
    return propagate(aj.fft.ifft(aj.exp(1j * mask) * aj.fft.fft(SOURCE)))[1]


def misfit(mask: aj.Array) -> aj.Array:
    return aj.sum((powers(mask)[-1] - TARGET) ** 2) / aj.sum(TARGET**2)


def plot(power: aj.Array, path: Path) -> None:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    along, ends = figure.subplots(1, 2)
    along.imshow(power, aspect="auto", origin="lower", extent=(-WINDOW / 2, WINDOW / 2, 0, LENGTH))
    along.set(xlabel="time", ylabel="distance", xlim=(-10, 10), title="Power along the fibre")
    ends.plot(TIMES, SOURCE**2, color="0.6", label="source")
    ends.plot(TIMES, TARGET, "--", label="target")
    ends.plot(TIMES, power[-1], label="output")
    ends.set(xlabel="time", ylabel="power", xlim=(-10, 10), title="The source and the output")
    ends.legend(frameon=False)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("pulse.png"), help="where to save it")
    path = parser.parse_args().plot

    objective = aj.jit(aj.value_and_grad(misfit))
    # A ripple in the phases makes echoes of a pulse, so it is a good first guess.
    start = np.asarray(1.5 * aj.cos(4 * FREQUENCIES))
    fit = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 300})
    print(f"misfit with no mask: {objective(0 * start)[0]:.4f}")
    print(f"misfit with the best: {fit.fun:.4f}")
    plot(aj.jit(powers)(fit.x), path)
    print(f"The plot is in {path}")


if __name__ == "__main__":
    main()
