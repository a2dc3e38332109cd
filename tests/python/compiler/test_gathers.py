"""Reads and adds at scattered positions, which SIMD lanes make one by one."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample

X = sample(16)
# The last few rows fill only some lanes.
TABLES = np.random.default_rng(0).integers(-100, 100, (43, 5))


def chase(table, x):
    """Each position is used after its place in the table has been overwritten."""

    def step(k, state):
        table, total = state
        old = aj.astype(table[k % 5], aj.int64)
        table = table.at[k % 5].set(aj.astype(3 * old + 1, table.dtype))
        return table, total / 2 + x[old & 15]

    return aj.fori_loop(0, 40, step, (table, 0.0))[1]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_position_is_the_one_that_was_read(dtype):
    tables = TABLES.astype(dtype)
    compiled = aj.jit(aj.vmap(chase, in_axes=(0, None)))
    assert "lanes=" in compiled.optimised_ir(tables, X)
    positions, expected = TABLES.copy(), 0.0
    for k in range(40):
        expected = expected / 2 + X[positions[:, k % 5] & 15]
        positions[:, k % 5] = 3 * positions[:, k % 5] + 1
    np.testing.assert_allclose(compiled(tables, X), expected, rtol=1e-13)


def test_lanes_that_a_branch_leaves_out_read_and_add_nothing():
    def total(x, positions):
        def term(i):
            return aj.cond(i % 3 > 0, lambda: aj.sin(x[positions[i]]), lambda: 0.0)

        return aj.sum(aj.tabulate(len(positions), term))

    is_taken = np.arange(TABLES.size) % 3 > 0
    positions = np.where(is_taken, TABLES.ravel() % 16, 1 << 40)
    value, gradient = aj.jit(aj.value_and_grad(total))(X, positions)
    assert float(value) == pytest.approx(np.sin(X[positions[is_taken]]).sum())
    np.testing.assert_allclose(gradient, np.bincount(positions[is_taken]) * np.cos(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [3, 10])
@pytest.mark.parametrize("stride", [None, 2, 5, -11])
def test_adds_to_neighbours_all_count_when_lanes_collide(dtype, count, stride):
    table = TABLES.ravel() % 16
    rows = np.arange(len(table))
    starts = table if stride is None else stride * rows + 2400 * (stride < 0)

    def total(x, weights):
        def term(i):
            start = aj.asarray(table)[i] % 16 if stride is None else stride * i + int(starts[0])
            # The gradient adds in the opposite order.
            return sum(weights[k, i] * x[start + k] for k in reversed(range(count)))

        return aj.sum(aj.tabulate(len(table), term))

    weights = np.round(9 * sample(count, len(table))).astype(dtype)
    expected = np.zeros(2500, dtype)
    np.add.at(expected, starts + np.arange(count)[:, None], weights)
    np.testing.assert_array_equal(aj.jit(aj.grad(total))(expected, weights), expected)
