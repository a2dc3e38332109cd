"""Short recurrences, around which the rest of their loop runs in lanes."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, batched, compiled, with_dynamic_axes, with_no_runtime


def likelihood(y):
    def step(state, r):
        variance, total = state
        term = aj.log(variance) + aj.tanh(r / variance)
        return (0.1 + 0.1 * aj.sin(r) ** 2 + 0.8 * variance, total + term), None

    return aj.scan(step, (1.0, 0.0), y)[0][1]


def rotation(y):
    def step(state, r):
        x = aj.stack([0.5 * state[1] + aj.cos(r), -0.5 * state[0] + aj.exp(-(r**2))])
        return x, aj.atan2(x[0], 3 + x[1])

    return aj.sum(aj.scan(step, aj.ones(2), y)[1] * y)


def table(y):
    def step(i, state):
        seen, total = state
        return seen.at[i].set(0.5 * seen[i - 1] + aj.sin(y[i])), total + aj.exp(
            aj.cos(seen[i // 2])
        )

    return aj.fori_loop(0, y.shape[0], step, (y, 0.0))[1]


@pytest.mark.parametrize("f", [likelihood, rotation, table])
@pytest.mark.parametrize("way", [compiled, with_dynamic_axes, with_no_runtime])
def test_a_split_loop_gives_what_one_in_a_batch_does(f, way):
    y = sample(203)

    def in_a_batch(g):
        return aj.jit(aj.vmap(g))(np.stack([y] * 8))[0]

    assert_near(way(f, y), in_a_batch(f))
    assert_near(way(aj.grad(f), y), in_a_batch(aj.grad(f)))
    assert "lanes=" in aj.jit(f).optimised_ir(y)


@pytest.mark.parametrize("way", [compiled, batched])
def test_a_masked_step_stays_zero_beside_an_infinite_slope(way):
    def f(x, slopes):
        last = aj.scan(lambda s, a: (aj.where(a < 0, 1.0, s) * a, None), x, slopes)[0]
        return last + x

    slopes = np.array([np.inf] * 20 + [-1.0] + [0.5] * 20)
    assert way(aj.grad(f), np.float64(2), slopes) == 1
