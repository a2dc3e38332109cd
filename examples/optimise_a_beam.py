"""Finds the stiffest cantilever that can be made of a given amount of material, and plots it.

This is topology optimisation by the SIMP method. The gradient of the beam's compliance comes
through a filter, the assembly of its finite elements and a sparse solve.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import adjoin as aj

ACROSS, DOWN = 60, 20
MATERIAL = 0.4
POISSON_RATIO = 0.3
STEPS = 60
#: As (x, y), in the order of an element's unknowns.
CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def element_stiffness() -> np.ndarray:
    """Of a unit square in plane stress: the Hessian of its strain energy, by Gauss's rule."""

    def energy(unknowns: aj.Array) -> aj.Array:
        def displacement(point: aj.Array) -> aj.Array:
            return aj.prod(aj.where(CORNERS == 1, point, 1 - point), 1) @ unknowns.reshape(4, 2)

        def density(point: aj.Array) -> aj.Array:
            slopes = aj.jacfwd(displacement)(point)
            strain = (slopes + slopes.T) / 2
            squares = (1 - POISSON_RATIO) * aj.sum(strain**2) + POISSON_RATIO * aj.trace(
                strain
            ) ** 2
            return aj.asarray(squares / (2 * (1 - POISSON_RATIO**2)))

        return aj.mean(aj.vmap(density)(0.5 + (CORNERS - 0.5) / np.sqrt(3)))

    stiffness = np.asarray(aj.hessian(energy)(np.zeros(8)))
    return np.asarray((stiffness + stiffness.T) / 2)


def element_unknowns() -> np.ndarray:
    """The eight of each element. Those of the clamped left edge are negative."""
    nodes = np.array(list(product(range(ACROSS), range(DOWN))))[:, None] + CORNERS
    numbers = (nodes[..., 0] - 1) * (DOWN + 1) + nodes[..., 1]
    return np.asarray(2 * numbers[..., None] + [0, 1]).reshape(-1, 8)


def blurred(design: aj.Array) -> aj.Array:
    """The densities. Without the blur, the best design would be a chequerboard."""
    padded = aj.pad(design, 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def compliance(design: aj.Array) -> aj.Array:
    """How far the middle of the free end moves under a unit load."""
    unknowns, size = element_unknowns(), 2 * ACROSS * (DOWN + 1)
    rows, columns = np.repeat(unknowns, 8, axis=1).ravel(), np.tile(unknowns, 8).ravel()
    is_free = (rows >= 0) & (columns >= 0)
    # The cube makes half-dense material a poor bargain.
    moduli = 1e-6 + blurred(design).ravel() ** 3
    values = aj.outer(moduli, STIFFNESS.ravel()).ravel()[np.flatnonzero(is_free)]
    stiffness = aj.sparse.from_triplets(values, rows[is_free], columns[is_free], (size, size))
    load = aj.zeros(size).at[size - DOWN - 1].set(1)
    return load @ aj.sparse.solve(stiffness, load)


def improve(design: aj.Array) -> tuple[aj.Array, aj.Array]:
    """One step of the optimality criteria method. Also gives the compliance before it."""
    value, slopes = aj.value_and_grad(compliance)(design)

    def at_price(logarithm: aj.Array) -> aj.Array:
        wanted = design * aj.sqrt(aj.maximum(-slopes, 0) / aj.exp(logarithm))
        return aj.clip(aj.clip(wanted, design - 0.2, design + 0.2), 1e-3, 1)

    def bisect(k: aj.Array, logarithm: aj.Array) -> aj.Array:
        return logarithm + aj.sign(aj.mean(at_price(logarithm)) - MATERIAL) * 16 * 0.5**k

    return at_price(aj.fori_loop(0, 40, bisect, 0.0)), value


STIFFNESS = element_stiffness()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path("beam.png"), help="where to save it")
    path = parser.parse_args().plot

    design, step = aj.full((ACROSS, DOWN), MATERIAL), aj.jit(improve)
    history = []
    for _ in range(STEPS):
        design, value = step(design)
        history.append(value.item())
    print(f"compliance, first and last: {history[0]:.1f} {history[-1]:.1f}")
    print(f"share of the space that is filled: {aj.mean(blurred(design)).item():.3f}")
    figure = Figure(figsize=(7, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.asarray(blurred(design)).T, cmap="gray_r", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], title="Clamped on the left, and loaded on the right")
    figure.savefig(path, dpi=150)
    print(f"The plot is in {path}")


if __name__ == "__main__":
    main()
