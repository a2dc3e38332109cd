"""Reverse mode takes the branch that the value took, even where a sum ties to rounding."""

import numpy as np
import pytest

import adjoin as aj

INSTANCES = 64


def sided(s, total, threshold):
    """Its value and its slope in `s` are equal at 1, and say which side was taken."""
    return aj.cond(total > threshold, lambda: 2 * s, lambda: 3 * s)


def in_a_loop(s, x, threshold, steps, total):
    def step(i, y):
        return y + sided(s, total(x * (s + i - i)), threshold)

    return aj.fori_loop(0, steps, step, 0 * s)


@aj.checkpoint
def decide(s, total, threshold):
    return sided(s, total, threshold)


PLACES = {
    "loop": in_a_loop,
    "checkpoint": lambda s, x, t, _, total: aj.checkpoint(lambda s: sided(s, total(x * s), t))(s),
    "passed": lambda s, x, t, _, total: decide(s, total(x * s), t),
    "floor": lambda s, x, t, _, total: aj.checkpoint(
        lambda s: s * aj.clip(aj.floor((total(x * s) - t) * 1e20), -1, 1)
    )(s),
}
TOTALS = {
    "sum": aj.sum,
    "scatter": lambda x: aj.zeros(2, dtype=x.dtype).at[aj.astype(x > 9, aj.int64)].add(x)[0],
    "product": lambda x: (
        aj.sum(aj.broadcast_to(x, (40, x.size)) @ aj.ones((x.size, 4), dtype=x.dtype)) / 160
    ),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [24, 200])
@pytest.mark.parametrize("total", TOTALS)
@pytest.mark.parametrize("place", PLACES)
def test_the_slope_is_that_of_the_side_taken(place, total, length, dtype):
    generator = np.random.default_rng(0)
    x = generator.uniform(size=(INSTANCES, length)).astype(dtype)
    thresholds, steps = x.sum(axis=1), generator.integers(1, 4, INSTANCES)

    def loss(s, x, thresholds, steps):
        each = aj.vmap(lambda *args: PLACES[place](*args, TOTALS[total]))(s, x, thresholds, steps)
        return aj.sum(each), each

    slopes, values = aj.jit(aj.grad(loss, has_aux=True))(
        np.ones(INSTANCES, dtype), x, thresholds, steps
    )
    assert len(set(values.tolist())) > 1
    np.testing.assert_array_equal(slopes, values)
