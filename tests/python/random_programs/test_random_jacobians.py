"""Seeded scalar programs, long enough for their guards to be tried without, at awkward points.

The reference is a tape of partial derivatives, in which a zero tangent times anything is zero.
Where a tangent only happens to be zero, as in cos(sqrt(x)) at 0, NaN is right too.
"""

import os
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

import adjoin as aj
from support.checks import run_compiled

FIRST_SEED, SEED_COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,6").split(","))
STEPS = 80
POINTS = 11

# A function of (library, a, b), and its two partial derivatives. None is a symbolic zero.
SMOOTH = [
    (lambda xp, a, b: a * xp.cos(b), lambda a, b: (np.cos(b), -a * np.sin(b))),
    (lambda xp, a, b: xp.sin(a * b) + a, lambda a, b: (b * np.cos(a * b) + 1, a * np.cos(a * b))),
    (
        lambda xp, a, b: a / (2 + b * b),
        lambda a, b: (1 / (2 + b * b), -2 * a * b / (2 + b * b) ** 2),
    ),
    (lambda xp, a, b: xp.tanh(a) - 0.5 * b, lambda a, b: (1 / np.cosh(a) ** 2, -0.5)),
    (lambda xp, a, b: (0 * a - a * 0) * b + a, lambda a, b: (1.0, None)),
    (lambda xp, a, b: (0 * b + a) * xp.cos(b), lambda a, b: (np.cos(b), -a * np.sin(b))),
]
# These read an input, which may be zero or negative, beside a value of the program.
AWKWARD = [
    (lambda xp, a, x: a + xp.sqrt(x), lambda a, x: (1.0, 0.5 / np.sqrt(x))),
    (
        lambda xp, a, x: a + xp.where(x > 0, xp.log(x), x),
        lambda a, x: (1.0, 1 / x if x > 0 else 1.0),
    ),
    (
        lambda xp, a, x: xp.where(x > 0, a * xp.sqrt(x), 2 * a),
        lambda a, x: (np.sqrt(x), 0.5 * a / np.sqrt(x)) if x > 0 else (2.0, None),
    ),
]


class Program(NamedTuple):
    inputs: int
    steps: list
    outputs: list

    def values(self, xp, x):
        values = [x[k] for k in range(self.inputs)]
        for (f, _), a, b in self.steps:
            values.append(f(xp, values[a], values[b]))
        return values

    def __call__(self, x):
        values = self.values(aj, x)
        return aj.stack([values[k] for k in self.outputs])

    def jacobian(self, x, is_forward, every_zero_masks=True):
        values = self.values(np, x)
        edges = [
            (operand, result, slope)
            for result, ((_, slopes), a, b) in enumerate(self.steps, self.inputs)
            for operand, slope in zip((a, b), slopes(values[a], values[b]), strict=True)
            if slope is not None
        ]
        firsts, lasts = range(self.inputs), self.outputs
        if not is_forward:
            firsts, lasts, edges = lasts, firsts, [(b, a, slope) for a, b, slope in edges[::-1]]
        tangents = np.eye(len(values))[:, firsts]
        is_reached = tangents != 0
        for source, target, slope in edges:
            counts = tangents[source] != 0 if every_zero_masks else is_reached[source]
            tangents[target] += np.where(counts, tangents[source] * slope, 0)
            is_reached[target] |= is_reached[source]
        return tangents[lasts] if is_forward else tangents[lasts].T


def draw(random):
    """Chains that only sometimes meet, so that an infinite slope leaves most elements finite."""
    inputs = random.choice([3, 7, 10, 21])
    chains = [random.randrange(inputs) for _ in range(random.choice([2, 5, 9]))]
    steps = []
    for k in range(STEPS):
        chain = k % len(chains)
        is_awkward = random.random() < 0.04
        meets = not is_awkward and random.random() < 0.1
        other = random.choice(chains) if meets else random.randrange(inputs)
        steps.append((random.choice(AWKWARD if is_awkward else SMOOTH), chains[chain], other))
        chains[chain] = inputs + k
    return Program(inputs, steps, chains)


# In the programs of the last two seeds, a tangent that happens to be zero meets an infinite slope.
@pytest.mark.parametrize("seed", [*range(FIRST_SEED, FIRST_SEED + SEED_COUNT), 910135, 910139])
def test_finite_elements_stay_finite_and_right(seed):
    program = draw(Random(seed))
    generator = np.random.default_rng(seed)
    points = generator.uniform(0.2, 1.5, (POINTS, program.inputs))
    for point in points[1:]:
        point[generator.integers(program.inputs)] = generator.choice([0, -0.7])
    is_forward = seed % 2 == 0
    jacobian = (aj.jacfwd if is_forward else aj.jacrev)(program)
    if seed % 3 == 0:
        actual = np.asarray(aj.jit(aj.vmap(jacobian))(points))
    elif seed % 3 == 1:
        actual = np.stack(list(map(aj.jit(jacobian), points)))
    else:
        compiled = aj.jit(jacobian).compile(points[0])
        actual = np.stack([run_compiled(compiled, point)[0] for point in points])
    with np.errstate(all="ignore"):
        expected = np.stack([program.jacobian(point, is_forward) for point in points])
        strict = np.stack(
            [program.jacobian(point, is_forward, every_zero_masks=False) for point in points]
        )
        values = np.array([program.values(np, point) for point in points])[:, program.outputs]
    is_defined = np.isfinite(values)[..., None]
    is_finite = np.isfinite(expected)
    wanted = is_defined & is_finite & ~(np.isnan(strict) & np.isnan(actual))
    np.testing.assert_allclose(actual[wanted], expected[wanted], rtol=1e-9, atol=1e-11)
    assert not np.isfinite(actual[is_defined & ~is_finite]).any()
