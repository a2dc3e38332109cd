"""Reads and updates that clamp or drop a position, and `nonzero` with a fixed size."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import complex_sample, fails, sample
from support.ways import assert_agrees, each_of_all_ways

POSITIONS = np.array([1, -1, 4, -5, 1, 2**40])
NUMPY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def resolved(mode):
    """The positions that are used, and which of the values go there."""
    wrapped = np.where(POSITIONS < 0, POSITIONS + 4, POSITIONS)
    is_kept = (mode == "clip") | ((wrapped >= 0) & (wrapped < 4))
    return wrapped.clip(0, 3)[is_kept], is_kept


def updated(how, mode, x, values):
    positions, is_kept = resolved(mode)
    x = x.copy()
    for position, value in zip(positions, values[is_kept], strict=True):
        x[position] = value if how == "set" else NUMPY[how](x[position], value)
    return x


@each_of_all_ways
@pytest.mark.parametrize("mode", ["clip", "drop"])
def test_updates(mode, way):
    def update(x, i, values):
        return [getattr(x.at[i], how)(values, mode=mode) for how in ["set", *NUMPY]]

    x, values = sample(4, 2), sample(6, 2, seed=1)
    expected = [updated(how, mode, x, values) for how in ["set", *NUMPY]]
    assert_agrees(way(update, aj.asarray(x), POSITIONS, values), expected)


@pytest.mark.parametrize("mode", ["clip", "drop"])
@pytest.mark.parametrize("how", ["set", *NUMPY])
def test_derivatives_of_updates(how, mode):
    def update(x, values):
        return getattr(aj.asarray(x).at[POSITIONS], how)(values, mode=mode) ** 2

    draw = sample if how in ("min", "max") else complex_sample
    x, values = draw(4), draw(6, seed=1)
    assert_agrees(update(x, values), updated(how, mode, x, values) ** 2)
    aj.debug.check_grads(update, (x, values), order=2)


@each_of_all_ways
def test_reads(way):
    def read(x, i):
        modes = [aj.take(x, i, mode=mode) for mode in ("clip", "wrap")]
        return x.at[i].get(mode="clip"), x.at[aj.window(i[2], 2)].get(mode="clip"), *modes

    x = sample(4)
    expected = x[resolved("clip")[0]], x[2:], x[POSITIONS.clip(0, 3)], x[POSITIONS % 4]
    assert_agrees(way(read, aj.asarray(x), POSITIONS), expected)


def test_scalar_positions_halves_and_default_fills(run):
    x = aj.arange(4)
    assert run(lambda x, i: x.at[i].add(5, mode="drop"), x, 9).tolist() == [0, 1, 2, 3]
    assert run(lambda x, i: x.at[i].set(5, mode="clip"), x, -9).tolist() == [5, 1, 2, 3]
    assert run(lambda x: x.at[9].get(mode="fill"), x) == np.iinfo(int).min
    assert np.isnan(run(lambda x: aj.take(x, 9, mode="fill"), x * 1.0))
    large = aj.zeros(10_000, aj.bfloat16)
    assert run(lambda x: x.at[aj.array([1, 10_000, 1])].add(1, mode="drop").sum(), large) == 2
    with fails(aj.ValueError, "mode cannot be"):
        x.at[0].set(1, mode="wrap")
    with fails(aj.IndexError, "out of range"):
        aj.zeros(0).at[0].get(mode="clip")


@each_of_all_ways
def test_nonzero_of_a_fixed_size(way):
    def positions(x):
        return aj.nonzero(x, size=2), aj.nonzero(x, size=5, fill_value=(-1, 7))

    expected = [[0, 1], [1, 0], [0, 1, 1, -1, -1], [1, 0, 1, 7, 7]]
    assert_agrees(way(positions, np.array([[0, 1], [2, 3]])), list(map(np.array, expected)))
