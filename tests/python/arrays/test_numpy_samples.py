"""Differences, convolutions, resampling, grids and polynomials."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample
from support.numpy_cases import (
    assert_matches,
    check_derivatives,
    check_values,
    each_case,
    edge,
    smooth,
)
from support.ways import each_mode

nan, inf = np.nan, np.inf
V, W, M, T = sample(7), sample(7, seed=1), sample(4, 5, seed=2), sample(2, 3, 4, seed=3)
Z = M + 1j * sample(4, 5, seed=4)
INTS = np.array([[3, -1, 4, 1], [5, 9, -2, 6], [5, 3, 5, 0]])
NONE = np.zeros(0)
PLACES = np.cumsum(np.abs(V) + 0.3)
POINTS = 5 * sample(2, 40, seed=5)
MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror", "wrap", "grid-wrap"]


def resampled(make, options, *args):
    reference = f"scipy.ndimage.map_coordinates(a, b, {options})"
    return make(f"xp.map_coordinates(a, b, {options})", *args, reference=reference)


CASES = [
    smooth("xp.gradient(a, b)", M, 0.3),
    smooth("xp.gradient(a, b, edge_order=2)", W, PLACES),
    edge("xp.gradient(a, 2, b, axis=(0, -1), edge_order=2)", Z, PLACES[:5]),
    edge(
        "xp.gradient(a), xp.gradient(a[0, :2], b)",
        INTS,
        np.array([2**60, 2**60 + 2]),
        reference="np.gradient(a), np.gradient(a[0, :2], 2)",
    ),
    edge("xp.gradient(a)", np.array([1, nan, 4, 5], np.float32)),
    edge("xp.gradient(a)", [1.6e308, 0, -1.6e308], reference="np.full(3, -1.6e308)"),
    smooth("xp.ediff1d(a, b, 2.0)", M, V),
    edge("xp.ediff1d(a, to_begin=[7]), xp.ediff1d(a[:0])", INTS.astype(np.int16)),
    smooth("xp.unwrap(a, axis=0), xp.unwrap(a, 6.0, period=b)", 5 * M, 2.5),
    edge("xp.unwrap(a, period=4), xp.unwrap(a, period=5), xp.unwrap(a), xp.unwrap(b)", INTS, NONE),
    *(
        smooth(f"xp.convolve(a, b, {mode!r}), xp.correlate(b, a, {mode!r})", V, W[:4])
        for mode in ["full", "same", "valid"]
    ),
    *(
        edge("xp.convolve(a, b, 'same'), xp.correlate(a, b, 'same')", Z[0, :n], Z[1, :m])
        for n, m in [(1, 1), (2, 5), (3, 4), (4, 4), (5, 2)]
    ),
    edge(
        "xp.convolve(a, b), xp.convolve(a > 3, b > 0)",
        INTS[0].astype(np.int8),
        INTS[1].astype(np.int8),
    ),
    edge("xp.convolve(a, b), xp.convolve(2.0, a)", V, [inf, 1, 2]),
    *(
        resampled(edge, f"order={order}, mode={mode!r}, cval=2.5", M, POINTS)
        for mode in MODES
        for order in (0, 1)
    ),
    *(
        resampled(smooth, f"order=1, mode={mode!r}", T, 1 + sample(3, 6))
        for mode in ["constant", "grid-constant", "mirror"]
    ),
    *(
        resampled(edge, f"order=1, mode={mode!r}", Z, [[0, 3, 3, -1, 6], [0, 4, 2, 8, -4]])
        for mode in ["constant", "wrap"]
    ),
    resampled(edge, "order=1", INTS, [[0.5, 0.5, 1.25], [0.5, 2, 2.5]]),
    resampled(edge, "order=1, mode='mirror'", V[:1].astype(np.float32), [[-2.5, 0, 0.5]]),
    smooth("xp.logspace(a, b, 4, base=c, axis=-1)", V[:3], 2.0, 3.0),
    smooth("xp.geomspace(a, b, 5), xp.geomspace(-a, -b, 3, endpoint=False)", PLACES[:2], 9.0),
    edge("xp.geomspace(a, b, 5), xp.logspace(a, b, 3)", 1j, -4.0 + 1j),
    edge(
        "xp.geomspace(1, 1000, 4, dtype=int), xp.logspace(0, 3, 4, dtype=int), "
        "xp.geomspace(2, 3, 1), xp.logspace(0, 1, 0)"
    ),
    *(
        edge(f"[xp.{name}(n) for n in (-1, 0, 1, 5, 8)]")
        for name in ["bartlett", "blackman", "hamming", "hanning"]
    ),
    smooth("a * xp.hanning(a.shape[0])", V),
    smooth("xp.kaiser(7, a[0]), xp.kaiser(6, 30 + a[0]), xp.i0(a)", V),
    smooth("xp.matvec(a, b), xp.matvec(a, b[0])", T, M[:2, :4]),
    smooth("xp.vecmat(a, b), xp.vecmat(a, b[0])", Z[:2, :3], T),
    smooth("xp.polyadd(a, b), xp.polysub(b, a), xp.polymul(a, b)", V, W[:3]),
    smooth("xp.polydiv(a, b)", V, W[:3]),
    edge("xp.polydiv(a, b), xp.polydiv(b, a), xp.polydiv(a, b[:1])", Z[0], [4, -1]),
    smooth("xp.polyder(a, 2), xp.polyint(a, 2, b)", V, W[:2]),
    edge(
        "xp.polyder(a), xp.polyder(a, 0), xp.polyder(a, 9), xp.polyint(a, 2, 3), xp.polyint(a)",
        INTS[0],
    ),
    smooth("xp.poly(a)", V),
    edge("xp.poly(a), xp.poly(b)", Z[0], INTS[0]),
    edge("xp.poly(a)", M[:3, :3]),
    smooth("xp.vander(a), xp.vander(a, 3, increasing=True)", [0.0, 1.5, -2.0, 0.3]),
    edge("xp.vander(a, 0), xp.vander(a), xp.vander(b, 2)", INTS[0], Z[0]),
    smooth("xp.polyfit(a, b, 2, w=c)", V, W, PLACES),
    edge(
        "xp.polyfit(a, b, 1, full=True)",
        M[:, 0],
        M[:, 1:],
        reference="[np.int64(x) if np.ndim(x) == 0 and x > 1 else x "
        "for x in np.polyfit(a, b, 1, full=True)]",
    ),
    edge(
        "xp.polyfit(a, b, 1, cov=True), xp.polyfit(a, b[:, 0], 1, cov='unscaled')",
        M[:, 0],
        M[:, 1:],
    ),
]


@each_case(CASES)
def test_values(case):
    check_values(case)


@each_case([case for case in CASES if case.is_smooth])
def test_derivatives(case):
    check_derivatives(case)


@each_mode
def test_the_slope_at_the_last_sample_is_the_one_from_inside(d):
    slope = d(lambda t: aj.map_coordinates([1.0, 2.0, 5.0], [t], 1))
    assert_close([slope(0.0), slope(2.0), slope(2.5)], [np.array(x) for x in (1, 3, 0)])


@pytest.mark.parametrize("order", [0, 1])
def test_coordinates_that_are_not_finite(run, order):
    def read(points):
        return aj.map_coordinates([1.0, 2.0], [points], order, "nearest")

    assert_matches(run(read, np.array([nan, inf, -inf])), np.array([nan, 2, 1]))


ERRORS = [
    (lambda: aj.gradient(V[:2], edge_order=2), aj.ValueError, "3 or more samples"),
    (lambda: aj.gradient(V, edge_order=3), aj.ValueError, "give 1 or 2"),
    (lambda: aj.gradient(T, 1.0, 2.0), aj.ShapeError, "2 spacings for 3 axes"),
    (lambda: aj.gradient(V, W[:3]), aj.ShapeError, "the coordinates of gradient"),
    (lambda: aj.ediff1d(INTS, 0.5), aj.TypeError, "cannot put f64 values"),
    (lambda: aj.unwrap(Z), aj.TypeError, "unwrap needs an order"),
    (lambda: aj.convolve(V, NONE), aj.ValueError, "convolve was given an empty vector"),
    (lambda: aj.correlate(M, V), aj.ShapeError, "correlate takes an array of rank 1"),
    (lambda: aj.map_coordinates(M, POINTS, 3), aj.ValueError, "no order 3"),
    (lambda: aj.map_coordinates(T, POINTS, 1), aj.ShapeError, "the coordinates of map_coordinates"),
    (lambda: aj.map_coordinates(NONE, [V], 1), aj.ValueError, "no elements to read"),
    (lambda: aj.geomspace(0, 1), aj.ValueError, "cannot start or stop at 0"),
    (lambda: aj.matvec(M, V), aj.ShapeError, "the vectors of matvec"),
    (lambda: aj.polydiv(V, NONE), aj.ValueError, "empty divisor"),
    (lambda: aj.polyder(V, -1), aj.ValueError, "give 0 or more"),
    (lambda: aj.polyint(V, 3, [1, 2]), aj.ValueError, "too few constants"),
    (lambda: aj.polyfit(V, M, 1), aj.ShapeError, "the y of polyfit"),
    (lambda: aj.polyfit(V, W, 6, cov=True), aj.ValueError, "lower the degree"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors(call, kind, pattern):
    for run in (call, aj.jit(call)):
        with pytest.raises(kind, match=f"^{__file__}:.*{pattern}"):
            run()
