"""Nests that no single loop's lanes would serve: tables, triangles and arrays of many axes."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, compiled, with_no_runtime


def soft_warping(a, b):
    def fill_row(i, table):
        def fill_cell(j, table):
            ways = aj.stack([table[i, j], table[i, j + 1], table[i + 1, j]])
            return table.at[i + 1, j + 1].set((a[i] - b[j]) ** 2 - aj.logsumexp(-ways))

        return aj.fori_loop(0, len(b), fill_cell, table)

    start = aj.full((len(a) + 1, len(b) + 1), 1e3).at[0, 0].set(0.0)
    return aj.fori_loop(0, len(a), fill_row, start)[-1, -1]


@pytest.mark.parametrize("way", [compiled, with_no_runtime])
def test_a_table_and_its_reverse_are_filled_in_wavefronts(way):
    a, b = sample(117), sample(130, seed=1)
    gradient = aj.grad(soft_warping)
    assert aj.jit(gradient).optimised_ir(a, b).count("for 16 <independent, lanes") >= 2
    in_a_batch = aj.jit(aj.vmap(gradient, (0, None)))(np.stack([a] * 8), b)[0]
    assert_near(way(gradient, a, b), in_a_batch)


@pytest.mark.parametrize(("size", "offset"), [(8, 0), (8, 1), (7, 1), (10, 2)])
def test_the_rows_of_a_triangle_advance_together(size, offset):
    def f(lower, x):
        def row(r, v):
            return aj.sum(aj.tabulate(r + offset, lambda c: lower[r, c] * v[c]))

        def one(v):
            return aj.sum(aj.sin(aj.tabulate(size, lambda r: row(r, aj.cos(v)))))

        return aj.sum(aj.vmap(one)(x))

    lower, x = sample(size, size + 1), sample(300, size + 1, seed=1)
    rows = np.cos(x) @ np.tril(lower, offset - 1).T
    value, gradient = aj.jit(aj.value_and_grad(f))(lower, x)
    assert_near(value, np.sin(rows).sum())
    assert_near(gradient, np.tril(np.cos(rows).T @ np.cos(x), offset - 1))


def gates(xp, state):
    state = state.reshape((2,) * 11)
    for qubit in (0, 4, 10):
        state = xp.moveaxis(state, qubit, 0)
        state = xp.moveaxis(xp.stack([state[0] - state[1], state[0] + state[1]]), 0, qubit)
    phases = xp.arange(1.0, 5.0).reshape(1, 1, 2, 2, 1, 1, 1, 1, 1, 1, 1)
    state = xp.flip(state * phases, 5)[:, :, :, :, :, :, :, 1:]
    return xp.sum(state**2, axis=(1, 2, 6, 9, 10))


def test_arrays_of_many_axes_make_little_code():
    x, direction = sample(2**11), sample(2**11, seed=1)
    f = aj.jit(lambda x: gates(aj, x))
    assert_near(f(x), gates(np, x))
    assert f.optimised_ir(x).count("\n") < 1000
    gradient_of = aj.jit(aj.grad(lambda x: aj.sum(aj.sin(gates(aj, x) / 1e3))))
    gradient = gradient_of(x)
    slope = np.sum(np.sin(gates(np, x + 1e-100j * direction) / 1e3)).imag * 1e100
    assert_near(np.vdot(gradient, direction), slope, 1e-10)
    assert gradient_of.optimised_ir(x).count("\n") < 2000


def test_a_short_batch_of_long_loops_is_not_unrolled():
    def nearest(a, b):
        return aj.mean(aj.min(aj.abs(a[:, :, None] - b[:, None]), axis=2), axis=1) + 1

    a, b = sample(3, 200), sample(3, 150, seed=1)
    assert "for 3 <independent" in aj.jit(nearest).optimised_ir(a, b)


def test_inputs_that_were_split_differently_are_read_in_one_loop():
    def shuffled(xp, x, low):
        y = xp.transpose(x.reshape(3, 3, 20, 30), (2, 0, 3, 1)).reshape(60, 90)
        return y + xp.repeat(xp.repeat(low, 3, axis=0), 3, axis=1)

    x, low = sample(9, 20, 30), sample(20, 30, seed=1)
    f = aj.jit(lambda x, low: shuffled(aj, x, low))
    assert_near(f(x, low), shuffled(np, x, low))
    assert "= alloc" not in f.optimised_ir(x, low)
