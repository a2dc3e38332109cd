"""Sorting and searching."""

import numpy as np

from everyday.inputs import f32, f64, mapped
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def interpolate(xp: Library, x: Array, table: Array) -> Array:
    return xp.interp(x, xp.linspace(-5, 5, len(table)), table)


KERNELS = [
    Kernel("sort_1d", lambda xp, a: xp.sort(a), [f32(100000)]),
    Kernel("sort_rows_8", lambda xp, a: xp.sort(a, axis=-1), [f32(20000, 8)]),
    Kernel(
        "argsort_rows", lambda xp, a: xp.argsort(a, axis=-1), [f32(200, 500)], has_gradient=False
    ),
    Kernel("top_k", lambda xp, a: xp.top_k(a, 10)[0], [f32(16, 20000)]),
    Kernel("median", lambda xp, a: xp.median(a, axis=0), [f64(501, 100)]),
    Kernel(
        "searchsorted",
        lambda xp, a, b: xp.searchsorted(a, b),
        [mapped(np.sort, f64(10000)), f64(100000)],
        has_gradient=False,
    ),
    Kernel("interp", interpolate, [f64(100000), f64(1000)]),
]
