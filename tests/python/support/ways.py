"""The ways to run a function, which must all give it one meaning."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import run_compiled


def eagerly(f, *args):
    return f(*args)


def compiled(f, *args):
    return aj.jit(f)(*args)


def batched(f, *args):
    """The last of three equal instances."""
    batch = aj.tree.map(lambda x: aj.stack([aj.asarray(x)] * 3), args)
    return aj.tree.map(lambda x: x[-1], aj.jit(aj.vmap(f))(*batch))


def with_dynamic_axes(f, *args):
    axes = {k: tuple(range(np.ndim(x))) for k, x in enumerate(args) if np.ndim(x) > 0}
    return aj.jit(f, dynamic_axes=axes)(*args)


def with_no_runtime(f, *args):
    (result,) = run_compiled(f, *args)
    return result


WAYS = [eagerly, compiled, batched]
each_way = pytest.mark.parametrize("way", WAYS)
each_mode = pytest.mark.parametrize("d", [aj.jacfwd, aj.jacrev])
each_pair_of_modes = pytest.mark.parametrize(
    "second",
    [
        pytest.param(lambda f, a=a, b=b: a(b(f)), id=f"{a.__name__}-{b.__name__}")
        for a in (aj.jacfwd, aj.jacrev)
        for b in (aj.jacfwd, aj.jacrev)
    ],
)


def assert_near(actual, expected, tolerance=1e-12):
    """Within a relative tolerance of the largest element. NaN is near nothing."""
    actual, expected = (
        np.asarray(aj.asarray(actual).astype(aj.float64)),
        np.asarray(expected, float),
    )
    assert actual.shape == expected.shape
    margin = tolerance * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=margin, equal_nan=False)


def standalone(f, *args):
    """`with_no_runtime` for a function that gives any tree."""
    return aj.tree.structure(f(*args)).unflatten(run_compiled(f, *args))


each_of_all_ways = pytest.mark.parametrize("way", [*WAYS, with_dynamic_axes, standalone])


def assert_agrees(actual, expected, tolerance=1e-12):
    """`assert_near` for trees of arrays of any type, which must match too."""
    actual, expected = aj.tree.leaves(actual), aj.tree.leaves(expected)
    assert len(actual) == len(expected) > 0
    for got, wanted in zip(map(np.asarray, actual), map(np.asarray, expected), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        margin = tolerance * np.abs(wanted).max(initial=0)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=margin, equal_nan=False)
