"""Lanes that share a divisor get the bits of a true division."""

import numpy as np
import pytest

import adjoin as aj


@pytest.mark.parametrize(("dtype", "bits"), [(np.float32, np.uint32), (np.float64, np.uint64)])
def test_quotients_are_correctly_rounded(dtype, bits):
    generator = np.random.default_rng(0)
    limits = np.finfo(dtype)
    edges = [0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal, limits.tiny]
    moderate = dtype(generator.uniform(-2, 2, 200_000)) * (generator.random(200_000) < 0.99)
    anything = generator.integers(0, np.iinfo(bits).max, 20_000, bits).view(dtype)
    x = np.concatenate([moderate, anything, np.repeat(dtype(edges), 64)])
    divide = aj.jit(lambda x, c: (x / c, x / 10, x / -7))
    just_under_two = np.nextafter(dtype(2), dtype(0))
    for c in dtype([*edges, just_under_two, -3, 1e-9, 1e9, *generator.uniform(1, 2, 40)]):
        with np.errstate(all="ignore"):
            for got, expected in zip(divide(x, c), (x / c, x / 10, x / -7), strict=True):
                np.testing.assert_array_equal(got, expected)
                assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()
