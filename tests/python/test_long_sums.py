"""One running total in f32 would be wrong by 1% after a million of these terms."""

import numpy as np
import pytest

import adjoin as aj

TENTH = np.float32(0.1)
ELEMENTS = 6_000_011
SUMS = {
    "sum": lambda x: aj.sum(x, axis=0),
    "mean": lambda x: aj.mean(x, axis=0) * x.shape[0],
    "product": lambda x: aj.ones_like(x[:, 0]) @ x,
    "bias": lambda x: aj.grad(lambda b: aj.sum((x + b) ** 2) / 2)(aj.zeros_like(x[0])),
    "rows": lambda x: aj.grad(lambda w: aj.sum(aj.vmap(lambda row: row @ w)(x)))(x[0]),
}
each_way_to_size = pytest.mark.parametrize("dynamic_axes", [None, {0: 0}], ids=["fixed", "dynamic"])


@each_way_to_size
@pytest.mark.parametrize("columns", [1, 3, 8, 40])
@pytest.mark.parametrize("name", SUMS)
def test_a_long_sum_keeps_its_digits(name, columns, dynamic_axes):
    rows = ELEMENTS // columns
    total = aj.jit(SUMS[name], dynamic_axes=dynamic_axes)(np.full((rows, columns), TENTH))
    np.testing.assert_allclose(total, np.full(columns, rows * float(TENTH)), rtol=5e-5)


@each_way_to_size
def test_counts_in_a_few_bins_keep_their_digits(dynamic_axes):
    def weigh(bins):
        return aj.zeros(2, dtype=aj.float32).at[bins].add(TENTH)

    bins = (np.arange(ELEMENTS) % 2).astype(np.int8)
    expected = np.bincount(bins) * float(TENTH)
    np.testing.assert_allclose(aj.jit(weigh, dynamic_axes=dynamic_axes)(bins), expected, rtol=5e-5)


@pytest.mark.parametrize("columns", [3, 8, 40])
@pytest.mark.parametrize("name", SUMS)
def test_each_term_is_added_once_at_any_length(name, columns):
    total = aj.jit(SUMS[name], dynamic_axes={0: 0})
    for rows in (1, 1023, 1024, 1025, 8192, 32_769, 100_003):
        x = np.random.default_rng(rows).integers(0, 4, (rows, columns)).astype(np.float32)
        np.testing.assert_allclose(total(x), x.sum(axis=0, dtype=np.float64), rtol=3e-7)
