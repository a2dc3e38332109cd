"""Sorting and selection, on both sides of each change of method, with many ties."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import fails, sample
from support.ways import batched, compiled, eagerly, with_dynamic_axes, with_no_runtime


def draws(length):
    generator = np.random.default_rng(length)
    normal = generator.normal(size=length)
    yield normal
    yield np.float32(normal)
    yield np.sort(normal)
    yield generator.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, 5e-324], length)
    # These differ only in bits that are dropped to make room for the positions.
    yield generator.choice([-1e300, 1.0], length) * (
        1 + generator.integers(0, 9, length) * 2.0**-52
    )
    yield generator.choice([-(2**63), 2**63 - 1, 2**63 - 2, 0, 1], length)
    yield generator.integers(0, 2**64, length, dtype=np.uint64)
    yield normal > 0


def descending_order(x):
    return (len(x) - 1 - np.argsort(x[::-1], stable=True))[::-1]


@pytest.mark.parametrize("length", [0, 1, 5, 16, 17, 300, 20_000])
def test_argsort_is_stable(length):
    for x in draws(length):
        np.testing.assert_array_equal(compiled(aj.argsort, x), np.argsort(x, stable=True))
        np.testing.assert_array_equal(aj.argsort(x, descending=True), descending_order(x))


@pytest.mark.parametrize(
    ("length", "k"), [(9, 0), (9, 3), (300, 0), (300, 1), (300, 299), (5000, 70)]
)
def test_top_k_is_the_start_of_the_order(length, k):
    for x in draws(length):
        values, positions = compiled(lambda x: aj.top_k(x, k), x)
        np.testing.assert_array_equal(positions, descending_order(x)[:k])
        np.testing.assert_array_equal(values, x[descending_order(x)[:k]])


@pytest.mark.parametrize("way", [eagerly, compiled, batched, with_dynamic_axes, with_no_runtime])
def test_top_k_has_a_gradient_along_any_axis(way):
    x = sample(200, 3)
    gradient = way(aj.grad(lambda x: aj.sum(aj.top_k(x, 4, axis=0)[0] ** 2)), x)
    np.testing.assert_array_equal(gradient, np.where(x >= np.sort(x, axis=0)[-4], 2 * x, 0))


@pytest.mark.parametrize("k", [-1, 4])
def test_top_k_refuses_a_k_that_the_axis_does_not_have(k):
    with fails(aj.ValueError, "top_k needs a k from 0 to the size"):
        aj.top_k(np.ones(3), k)
    with pytest.raises(aj.ValueError, match="top_k needs a k"):
        compiled(lambda x, k: aj.sum(aj.top_k(x, k)[0]), np.ones(3), np.int64(k))
