"""Masked reductions, quantiles, covariances and histograms."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample
from support.numpy_cases import (
    STATIC,
    UNBATCHED,
    case,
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
MASK = np.array([[1, 0, 1, 1, 0], [0, 1, 1, 0, 1], [1, 1, 1, 1, 1], [1, 0, 0, 1, 1]], bool)
HOLES = np.where(MASK, M, nan)
BLANK_ROW = np.array([[nan, nan, nan], [1.0, nan, inf], [-inf, nan, nan]])
POSITIVE = np.abs(M) + 0.1
TENTHS = np.arange(-10, 11) / 10

CASES = [
    *(
        smooth(f"xp.{name}(a, -1, where=b)", M, MASK)
        for name in ["sum", "prod", "mean", "var", "std"]
    ),
    *(edge(f"xp.{name}(a, 0, where=b)", Z, MASK) for name in ["sum", "prod", "mean", "var", "std"]),
    edge("xp.var(a, (0, 2), ddof=1, keepdims=True, where=b)", T, [True, False, True, True]),
    edge("xp.mean(a, 0, where=b), xp.sum(a, where=b)", INTS, [True, False, True, True]),
    edge("xp.mean(a, where=b), xp.std(a, where=b)", M.astype(np.float32), MASK),
    smooth("xp.max(a, 1, where=b, initial=c), xp.min(a, where=b, initial=c)", M, MASK, 0.7),
    edge("xp.amax(a, 0, initial=4), xp.amin(a, 1, where=a > 4, initial=99)", INTS.astype(np.int8)),
    edge("xp.max(a, initial=-1.5), xp.max(b, where=b, initial=False)", NONE, MASK),
    case("xp.any(a > 1, 0, where=b), xp.all(a > -1, 1, where=b)", M, MASK),
    smooth("xp.logsumexp(a, 1, where=b)", M, MASK, reference="scipy.special.logsumexp(a, 1, b)"),
    smooth("xp.logsumexp(a, 0, b)", M, POSITIVE, reference="scipy.special.logsumexp(a, 0, b)"),
    *(
        smooth(
            "xp.logsumexp(a, 1, b, keepdims=True, return_sign=True)",
            x,
            V[:5],
            reference="scipy.special.logsumexp(a, 1, b, keepdims=True, return_sign=True)",
        )
        for x in (M, Z)
    ),
    edge(
        "xp.logsumexp(a, 1, b)",
        [[inf, 1], [1, 1], [1, 2], [900, 0], [-inf, -inf], [inf, 0]],
        [[0, 2], [1, -1], [1, -1], [1e-300, 1e300], [1, 1], [1, 1]],
        reference="np.array([1 + np.log(2), -np.inf, np.nan, np.log(1e300), -np.inf, np.inf])",
    ),
    *(
        case(f"xp.nan{name}(a, -1)", HOLES)
        for name in [
            "sum",
            "prod",
            "mean",
            "var",
            "std",
            "min",
            "max",
            "argmin",
            "argmax",
            "median",
            "cumsum",
            "cumprod",
        ]
    ),
    *(
        edge(f"xp.nan{name}(a, 1)", BLANK_ROW)
        for name in ["sum", "prod", "mean", "var", "min", "max", "median"]
    ),
    edge("xp.nanmax(a), xp.nanargmin(a), xp.nanmedian(a), xp.nansum(a), xp.nanstd(a)", INTS),
    edge("xp.nanargmax(a), xp.nanargmin(-a)", [nan, -inf, -inf], reference="1, 1"),
    edge("xp.nansum(a), xp.nanmean(a), xp.nanmedian(a), xp.nancumprod(a)", NONE),
    edge("xp.nanmean(a, where=a != a[0, 0]), xp.nanvar(a, ddof=1)", np.where(MASK, Z, nan)),
    edge("xp.nanprod(a, dtype=int), xp.nanmean(a, dtype=np.float32)", [2.0, nan, 3.0]),
    smooth("xp.quantile(a, b, (0, 2), keepdims=True)", T, [0.1, 0.5, 0.93]),
    smooth("xp.percentile(a, b), xp.nanpercentile(a, b, 0)", M, 37.0),
    *(
        edge(
            f"xp.quantile(a, b, 1, method={method!r}), xp.nanquantile(c, b, 1, method={method!r})",
            INTS,
            [0, 0.2, 0.5, 0.625, 1],
            HOLES,
        )
        for method in ["linear", "lower", "higher", "nearest", "midpoint"]
    ),
    edge("xp.quantile(a, 0.3, 1)", HOLES),
    edge("xp.quantile(a, 0.3), xp.quantile(a[:1], 1)", V.astype(np.float32)),
    edge(
        "xp.quantile(a, b)",
        [-inf, 1, 2, inf],
        [0, 0.1, 0.5, 1],
        reference="np.array([-np.inf, -np.inf, 1.5, np.inf])",
    ),
    smooth("xp.ptp(a, 0), xp.minmax(a, 1)", M, reference="np.ptp(a, 0), a.min(1), a.max(1)"),
    smooth("xp.average(a, 1, b, returned=True)", M, POSITIVE[0]),
    smooth("xp.average(a, (2, 0), b, keepdims=True)", T, POSITIVE[:, :2]),
    edge("xp.average(a, weights=b), xp.average(a, 0, returned=True)", Z, POSITIVE),
    edge("xp.average(a, weights=a * a)", INTS),
    smooth("xp.cov(a), xp.corrcoef(a)", M),
    smooth("xp.cov(a, b, bias=True), xp.corrcoef(a, b)", Z[0], M[1]),
    smooth(
        "xp.cov(a, rowvar=False, ddof=2, fweights=b, aweights=c)", M, [1, 3, 0, 2], POSITIVE[:, 0]
    ),
    edge("xp.cov(a), xp.cov(a[0]), xp.corrcoef(a[0]), xp.cov(a[:, :1])", INTS),
    case("xp.bincount(a), xp.bincount(a, minlength=9)", [1, 4, 1, 0], ways=UNBATCHED),
    smooth("xp.bincount(a, b, length=4)", [1, 4, 1, 0], V[:4], reference="np.bincount(a, b)[:4]"),
    edge("xp.bincount(a), xp.bincount(b, b)", np.zeros(0, int), np.array([True, False, True])),
    case("xp.digitize(a, b), xp.digitize(a, b[::-1], right=True)", INTS, [-1, 3, 5]),
    edge(
        "xp.digitize(a, b, True), xp.digitize(a, b[::-1]), xp.digitize(a, b[:0])",
        [nan, 1, -inf],
        [0.0, 1, 1, 2],
    ),
    smooth("xp.histogram(a, 4, weights=b)", M, POSITIVE),
    smooth("xp.histogram(a, b, density=True)", M, [-1, -0.2, 0.1, 1.5]),
    case("xp.histogram(a, 20, (-1, 1)), xp.histogram_bin_edges(a, 3)", TENTHS),
    edge("xp.histogram(a), xp.histogram(a, 3, weights=a), xp.histogram(a[0, :1], 2)", INTS),
    edge("xp.histogram(a, 2), xp.histogram(b, 2, (0, 2))", NONE, [nan, 0, 1, 2, inf, -1]),
    edge("xp.histogram(a, 5)", M.astype(np.float32)),
    smooth("xp.histogram2d(a, b, (2, 3), weights=c, density=True)", V, W, np.abs(V)),
    edge("xp.histogram2d(a, b, [-1, 0, 0.5, 1]), xp.histogram2d(a, b, 2, [[-1, 1], [0, 2]])", V, W),
    case("xp.histogramdd(a, (2, [-1, 0, 2], 3))", sample(30, 3), ways=STATIC),
    edge("xp.histogramdd([a, b], 2, [None, (0, 1)]), xp.histogramdd(a, 3)", V, W),
]


@each_case(CASES)
def test_values(case):
    check_values(case)


@each_case([case for case in CASES if case.is_smooth])
def test_derivatives(case):
    check_derivatives(case)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "min", "max", "median", "cumsum", "cumprod"]
)
def test_nan_contributes_zero_to_derivatives(name):
    x = np.array([1.5, nan, -0.5, 2.0, nan])
    kept = ~np.isnan(x)

    def last(function):
        return lambda y: aj.ravel(getattr(aj, function)(y))[-1] ** 2

    slopes, curvatures = np.zeros(5), np.zeros((5, 5))
    slopes[kept] = aj.grad(last(name))(x[kept])
    curvatures[np.ix_(kept, kept)] = aj.hessian(last(name))(x[kept])
    for d in (aj.jacfwd, aj.jacrev):
        assert_close(d(last(f"nan{name}"))(x), slopes)
    assert_close(aj.jit(aj.hessian(last(f"nan{name}")))(x), curvatures)


@each_mode
def test_a_row_with_nothing_in_it_does_not_spoil_the_others(d):
    x = np.array([[nan, nan, nan], [1.0, nan, 4.0]])
    for name, slopes in [
        ("nanmean", [0.5, 0, 0.5]),
        ("nanstd", [-0.5, 0, 0.5]),
        ("nanmax", [0, 0, 1]),
        ("nanmedian", [0.5, 0, 0.5]),
    ]:
        assert_close(
            d(lambda y, name=name: aj.nansum(getattr(aj, name)(y, 1)))(x),
            np.array([[0, 0, 0], slopes]),
        )


@each_mode
def test_a_weight_of_zero_has_its_slope_unless_it_is_masked(d):
    x, b = np.array([0.0, 1.0, nan]), np.array([2.0, 0.0, nan])
    slopes = d(lambda x, b: aj.logsumexp(x, b=b, where=~aj.isnan(x)), (0, 1))(x, b)
    assert_close(slopes, ([1, 0, 0], [0.5, np.e / 2, 0]))


def test_results_that_the_type_holds_do_not_overflow(run):
    x = np.array([1.5e308, nan, 1.5e308, -1.2e308])
    assert_close(run(aj.nanmean, x), 0.6e308)
    assert_close(run(aj.nanstd, x), np.nanstd(x / 1e308) * 1e308)
    assert_close(run(lambda y: aj.nanquantile(y, 0.25), x), 0.15e308)
    assert_close(run(lambda y: aj.average(y, weights=y), x[[0, 2]]), 1.5e308)
    assert_close(run(lambda y: aj.histogram(y, 2)[0], x[2:]), [1, 1])
    assert_close(run(aj.corrcoef, M * 1e200), np.corrcoef(M))
    assert_close(run(aj.cov, np.tile([1e154, -1e154], 9)), 18 / 17 * 1e308)
    assert run(aj.nanmean, np.full(9, 60000, np.float16)) == 60000


def test_a_size_from_concrete_data_is_a_constant_under_jit():
    assert aj.jit(lambda: len(aj.bincount(np.array([0, 5]))))() == 6


ERRORS = [
    (lambda: aj.sum(M, where=M), aj.TypeError, "must be bool, not f64; compare it"),
    (lambda: aj.mean(V, where=MASK), aj.ShapeError, "the mask of a reduction"),
    (lambda: aj.max(M, where=MASK), aj.ValueError, "give it an initial value"),
    (lambda: aj.nanmax(NONE), aj.ValueError, "empty axis has no value"),
    (lambda: aj.nanmin(Z), aj.TypeError, "nanmin needs an order"),
    (lambda: aj.nanargmax(BLANK_ROW, 1), aj.ValueError, "a slice of only NaN"),
    (lambda: aj.quantile(V, [0.5, 1.5]), aj.ValueError, "quantile needs a q from 0 to 1; clip"),
    (lambda: aj.percentile(V, nan), aj.ValueError, "from 0 to 100"),
    (lambda: aj.quantile(Z, 0.5), aj.TypeError, "quantile needs an order"),
    (lambda: aj.quantile(V, 0.5, method="hazen"), aj.ValueError, "use one of 'linear'"),
    (lambda: aj.quantile(INTS[:0], 0.5, method="lower"), aj.ValueError, "of no integers"),
    (lambda: aj.average(M, weights=V), aj.ShapeError, "name the axes that they run along"),
    (lambda: aj.average(M, 0, V), aj.ShapeError, "the weights of average"),
    (lambda: aj.cov(M, V), aj.ShapeError, "the observations of cov"),
    (lambda: aj.cov(M, fweights=POSITIVE[0]), aj.ValueError, "whole numbers"),
    (lambda: aj.cov(M, aweights=-POSITIVE[0]), aj.ValueError, "aweights of cov cannot be negative"),
    (lambda: aj.bincount([1, -1], length=3), aj.ValueError, "negative value"),
    (lambda: aj.bincount(V), aj.TypeError, "must have an integer type"),
    (lambda: aj.digitize(V, W), aj.ValueError, "ascend or descend; sort them"),
    (lambda: aj.histogram(HOLES)[0], aj.ValueError, "must be finite"),
    (lambda: aj.histogram(V, 0), aj.ValueError, "needs a bin"),
    (lambda: aj.histogram(V, W)[0], aj.ValueError, "edges that ascend"),
    (lambda: aj.histogram(V, "auto"), aj.TypeError, "give a number of bins"),
    (lambda: aj.histogram([1.0, 1 + 2e-16], 9), aj.ValueError, "too narrow"),
    (lambda: aj.histogramdd(M, (2, 2)), aj.ShapeError, "5 coordinates and bins for 2"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors(call, kind, pattern):
    for run in (call, aj.jit(call)):
        with pytest.raises(kind, match=f"^{__file__}:.*{pattern}"):
            run()
