"""Updates in place, which the GPU runs side by side where that changes no result."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails, sample
from support.gpu import SIMULATOR, check
from support.gpu_programs import with_gradient

COUNT = 1500
MANY = 20_000


def recurrence(x, at, v):
    """Its order matters, and it reads one array to update another."""

    def visit(i, state):
        a, b = state
        return a.at[at[i]].set(a[at[i]] / 2 + v[i]), b.at[at[i]].set(b[at[i]] - a[at[i]])

    a, b = aj.fori_loop(0, at.size, visit, (x, aj.sin(x)))
    return a * b


def chase(x, at, v):
    """It reads other places than it writes, so it has to run in order."""
    return aj.fori_loop(0, at.size, lambda i, x: x.at[at[i]].set(x[at[i] - 1] / 2 + v[i]), x)


def in_some_steps(x, at, v):
    def visit(i, x):
        return aj.cond(v[i] > 0, lambda: x.at[at[i]].set(x[at[i]] / 2 + v[i]), lambda: x)

    return aj.fori_loop(0, at.size, visit, x)


def rows_of(x):
    return x[:, None] * aj.arange(1.0, 4.0)


SCATTERS = {
    "set": lambda x, at, v: x.at[at].set(v),
    "one value": lambda x, at, v: x.at[at].set(v[0]),
    "max": lambda x, at, v: x.at[at].max(v),
    "multiply": lambda x, at, v: x.at[at].multiply(1 + v / 50),
    "drop": lambda x, at, v: x.at[3 * at - x.size // 2].set(v, mode="drop"),
    "rows": lambda x, at, v: rows_of(x).at[at].set(rows_of(v)),
    "columns": lambda x, at, v: rows_of(x).T.at[:, at].set(rows_of(v).T),
    "two axes": lambda x, at, v: rows_of(x).at[at, at // 2 % 3].min(v),
    "a table of indices": lambda x, at, v: x.at[at.reshape(30, -1)].set(v.reshape(30, -1)),
    "in a loop": lambda x, at, v: aj.fori_loop(0, 3, lambda t, x: x.at[at - t].set(v * x[t]), x),
    "recurrence": recurrence,
    "chase": chase,
    "in some steps": in_some_steps,
}


def with_its_gradient(name):
    return lambda x, at, v: with_gradient(lambda x, v: SCATTERS[name](x, at, v))(x, v)


def places(size, distinct):
    random = np.random.default_rng(distinct)
    return random.permutation(size)[:distinct][random.integers(distinct, size=COUNT)]


# Few repeats; too many for the rounds; and an array whose places share slots.
@pytest.mark.parametrize(("size", "distinct"), [(2000, 2000), (10, 7), (20_000, 900)])
@pytest.mark.parametrize("name", SCATTERS)
def test_each_place_is_updated_in_order(name, size, distinct):
    check(with_its_gradient(name), sample(size), places(size, distinct), sample(COUNT, seed=1))


@pytest.mark.parametrize("name", ["one value", "drop", "rows", "recurrence"])
def test_a_scatter_that_one_block_would_be_slow_for(name):
    at = np.random.default_rng(0).integers(30_000, size=MANY)
    check(with_its_gradient(name), sample(30_000), at, sample(MANY, seed=1))


@pytest.mark.skipif(not SIMULATOR, reason="only the simulator counts launches")
def test_there_is_a_round_for_each_repeat_of_an_index():
    scatter = aj.jit(lambda x, at, v: x.at[at].set(v, mode="drop"), device="cuda")

    def launches(at):
        before = SIMULATOR.simulator_count(b"launches")
        scatter(sample(MANY), at, sample(MANY)).block_until_ready()
        return SIMULATOR.simulator_count(b"launches") - before

    once, twice, thrice = (launches(np.arange(MANY) // k) for k in (1, 2, 3))
    assert thrice - twice == twice - once > 0
    assert launches(np.full(MANY, 10**6)) == once


def test_a_scatter_of_any_length():
    scatter = aj.jit(SCATTERS["set"], device="cuda", dynamic_axes={0: [0], 1: [0], 2: [0]})
    for size, count in ((50, 400), (3000, 20), (5, 0), (0, 0)):
        x, at, v = sample(size), np.arange(count) * 7 % max(size, 1), sample(count, seed=1)
        result = np.asarray(scatter(x, at, v))
        for place, value in zip(at, v, strict=True):
            x[place] = value
        np.testing.assert_array_equal(result, x)


def test_a_bad_index_in_a_scatter_names_its_line():
    x, at = aj.zeros(COUNT, device="cuda"), aj.arange(COUNT, device="cuda") + 1
    with fails(aj.IndexError, f"index {COUNT} "):
        x.at[at].set(1.0)


def test_updates_of_slices():
    def smooth(_, u):
        u = u.at[1:-1, 1:-1].set((u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) / 4)
        return u.at[:, 0].set(u[:, 1]).at[::2, -1].multiply(u[1::2, -2])

    for shape in ((10, 12), (260, 256)):
        check(with_gradient(lambda u: aj.fori_loop(0, 2, smooth, u)), sample(*shape))
