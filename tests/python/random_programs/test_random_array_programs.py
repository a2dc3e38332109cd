"""Seeded programs on arrays long enough for the optimiser to split, fuse and overwrite them.

NumPy runs the same program, and its central differences check both modes.
"""

import os
from random import Random

import numpy as np
import pytest

import adjoin as aj

FIRST_SEED, SEED_COUNT = map(int, os.environ.get("ADJOIN_TEST_SEEDS", "0,40").split(","))


class NumPy:
    """The little of Adjoin's control flow that the programs use."""

    def __getattr__(self, name):
        return getattr(np, name)

    def cond(self, holds, first, second):
        return first() if holds else second()

    def fori_loop(self, first, end, body, state):
        for i in range(first, end):
            state = body(i, state)
        return state

    def vmap(self, f):
        return lambda rows: np.stack([f(row) for row in rows])


def with_element(x, i, value):
    if isinstance(x, aj.Array):
        return x.at[i].set(value)
    return np.where(np.arange(len(x)) == i, value, x)


def draw_step(random, depth):
    """Gives a function of (library, a, b, parameters) that keeps the length of `a`."""
    shift, place, width = random.randint(1, 3), random.randrange(300), random.choice([4, 6, 12])
    cut, passes = random.choice([1, 30, 280, 300]), random.choice([2, 5])

    def laplacian(xp, a, b, _):
        u = xp.reshape(a, (24, -1))
        around = u[:-2, 1:-1] + u[2:, 1:-1] * u[1:-1, :-2] - u[1:-1, 2:]
        return xp.reshape(xp.pad(around, 1), (-1,)) / 3 + b / 2

    def narrow_product(xp, a, b, p):
        return (
            xp.reshape(
                xp.reshape(a, (-1, width)) @ xp.reshape(b[: width**2] * p[0], (width, -1)), (-1,)
            )
            / width
        )

    def simulations(xp, a, b, p):
        def run(row):
            end = xp.fori_loop(0, 6, lambda i, y: xp.sin(y * p[1] + row[i % width]), p[2])
            return end * row

        return xp.reshape(xp.vmap(run)(xp.reshape(a, (-1, width))), (-1,)) + b / 2

    steps = [
        lambda xp, a, b, p: xp.tanh(a * b + p[0]),
        lambda xp, a, b, p: xp.exp(a * p[1] / 2) / xp.mean(xp.exp(b / 2)) - 1,
        lambda xp, a, b, p: xp.concat([b[:shift], a[:-shift] * p[2] - b[shift:]]) / 2,
        lambda xp, a, b, p: xp.pad(a[shift:] - a[:-shift], (shift - 1, 1)) * b,
        lambda xp, a, b, p: xp.concat([xp.sin(a[cut:]), b[:cut] * p[0]]),
        lambda xp, a, b, p: with_element(a, place, b[place - 1] * p[1]),
        lambda xp, a, b, p: xp.cond(p[0] > 0, lambda: xp.cos(a), lambda: b),
        lambda xp, a, b, p: xp.cond(p[1] > 0, lambda: a, lambda: a * b),
        laplacian,
        narrow_product,
        simulations,
    ]
    if depth == 0 and random.random() < 0.25:
        inner = draw_chain(random, 1)

        def iterate(xp, a, b, p):
            return xp.fori_loop(
                0, passes, lambda _, s: (s[1], xp.sin(inner(xp, *s, p)[-1])), (a, b)
            )[shift % 2]

        return iterate
    return random.choice(steps)


def draw_chain(random, depth):
    """Gives a function of (library, a, b, parameters) that lists all the arrays on its way."""
    steps = [
        (
            draw_step(random, depth),
            random.choice([-1, -1, random.randrange(k + 2)]),
            random.randrange(k + 2),
        )
        for k in range(random.randint(1, 3 if depth else 6))
    ]

    def run(xp, a, b, p):
        arrays = [a, b]
        for step, first, second in steps:
            arrays.append(step(xp, arrays[first], arrays[second], p))
        return arrays

    return run


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEED_COUNT))
def test_values_and_derivatives_match_numpy(seed):
    random = Random(seed)
    chain, kept, size = draw_chain(random, 0), random.random(), random.choice([312, 1008, 4104])

    def program(xp, x, p):
        arrays = chain(xp, x, x[::-1] * p[2], p)
        return xp.concat([arrays[-1], arrays[int(kept * len(arrays))] * p[1], p])

    numbers = np.random.default_rng(seed)
    (x, dx), (p, dp) = numbers.uniform(-1, 1, (2, size)), numbers.uniform(-1, 1, (2, 3))
    weights = numbers.uniform(-1, 1, 2 * size + 3)

    def slope(x_step, p_step):
        ends = [program(NumPy(), x + h * x_step, p + h * p_step) for h in (1e-6, -1e-6)]
        return (ends[0] - ends[1]) / 2e-6

    f = aj.partial(program, aj)
    expected = program(NumPy(), x, p)
    np.testing.assert_allclose(aj.jit(f)(x, p), expected, rtol=1e-10, atol=1e-10)
    if seed % 2:
        np.testing.assert_allclose(
            aj.jit(aj.jacfwd(f, 1))(x, p) @ dp, slope(0, dp), rtol=1e-5, atol=1e-6
        )
        return
    value, (by_x, by_p) = aj.jit(aj.value_and_grad(lambda x, p: f(x, p) @ weights, (0, 1)))(x, p)
    np.testing.assert_allclose(value, expected @ weights, rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(by_x @ dx + by_p @ dp, slope(dx, dp) @ weights, rtol=1e-5, atol=1e-6)
