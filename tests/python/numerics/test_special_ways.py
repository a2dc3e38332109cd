"""Special functions against SciPy: in every way of running them, and at the edges of domains."""

import itertools
import re

import numpy as np
import pytest
import scipy.special

import adjoin as aj
from adjoin import special
from support.checks import assert_close, fails
from support.ways import WAYS, each_pair_of_modes, eagerly, with_dynamic_axes, with_no_runtime

ARITIES = {
    1: """cosm1 dawsn entr erfcinv erfcx erfinv exp1 expi expit factorial fresnel gamma gammaln
        gammasgn i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e log_ndtr loggamma logit ndtri_exp sici spence y0
        y1 zeta""",
    2: """beta betaln boxcox boxcox1p comb expn gammainc gammaincc gammainccinv gammaincinv iv ive
        jn jv kl_div kn kv kve owens_t poch polygamma rel_entr spherical_jn spherical_yn xlog1py
        xlogy yn yv zeta""",
    3: "betainc betaincc betainccinv betaincinv",
}
CASES = [(name, arity) for arity, names in ARITIES.items() for name in names.split()]
each_function = pytest.mark.parametrize(("name", "arity"), CASES)
WHOLE_ORDER = {"expn", "kn", "polygamma", "spherical_jn", "spherical_yn", "yn"}
# These run in every way. There is one for each kind of code, such as a table or nested loops.
SAMPLE = {"owens_t", "gammainc", "jv", "sici", "i0e"}
# The head of a loop that only shares another among threads.
SHARED = re.compile(r".*threaded>.*\n")
# SciPy gives NaN or the opposite sign at these poles and limits.
OTHER_LIMITS = {"beta": [(-2, -1), (-1, -1), (0, -1)], "ive": [(-0.5, 0)], "yv": [(-0.5, 0)]}


def stacked(name):
    def f(*args):
        result = getattr(special, name)(*args)
        return aj.stack(result, axis=-1) if isinstance(result, tuple) else result

    return f


def from_scipy(name, *args):
    if name in WHOLE_ORDER:
        args = (args[0].astype(int), *args[1:])
    with np.errstate(all="ignore"):
        result = getattr(scipy.special, name)(*args)
    return np.stack(result, axis=-1) if isinstance(result, tuple) else result


@each_function
def test_a_grid_in_and_out_of_the_domain_gives_what_scipy_gives(name, arity):
    grid = itertools.product([-2, -1, -0.5, 0, 0.25, 0.5, 1, 2, 7.5], repeat=arity)
    points = [p for p in grid if p not in OTHER_LIMITS.get(name, [])]
    args = np.array([p for p in points if name not in WHOLE_ORDER or p[0] % 1 == 0], float).T
    f, expected = stacked(name), from_scipy(name, *args)
    for way in [*WAYS, with_dynamic_axes, with_no_runtime] if name in SAMPLE else [eagerly]:
        np.testing.assert_allclose(way(f, *map(np.array, args)), expected, rtol=1e-12, atol=1e-15)
    for dtype, tolerance in [(aj.float32, 2e-6), (aj.float16, 1e-3)]:
        narrow = f(*(aj.asarray(x, dtype) for x in args))
        assert narrow.dtype == dtype
        with np.errstate(over="ignore"):
            rounded = expected.astype(dtype)
        np.testing.assert_allclose(narrow, rounded, rtol=tolerance, atol=1e-7)
    assert np.isnan(f(*[np.nan] * arity)).all() or name == "comb"


@each_function
def test_a_gradient_runs_in_lanes_without_a_tape(name, arity):
    def total(*args):
        return aj.sum(stacked(name)(*args))

    both = aj.jit(aj.value_and_grad(total, argnums=tuple(range(arity))))
    text = both.optimised_ir(*[np.ones(1000)] * arity)
    loops = re.findall(
        r"^( {2,4})(?:\S.* = )?for .*<(.*)>.*\n((?:\1 .*\n)*)", SHARED.sub("", text), re.M
    )
    long_loops = [attributes for _, attributes, body in loops if body.count("\n") > 5]
    assert long_loops
    assert all("lanes=" in attributes for attributes in long_loops)
    assert "tape" not in text


@pytest.mark.parametrize(
    ("f", "x", "expected"),
    [
        (special.log_ndtr, [-np.inf, np.inf], [-np.inf, 0]),
        (special.erfcx, [-np.inf, np.inf], [np.inf, 0]),
        (special.ndtri_exp, [-np.inf, 0], [-np.inf, np.inf]),
        (special.i1, [-np.inf, 713], [-np.inf, scipy.special.i1e(713) * np.exp(700) * np.exp(13)]),
        (special.expi, [-np.inf, np.inf], [0, np.inf]),
        (special.gamma, [-0.0, 172, np.inf], [-np.inf, np.inf, np.inf]),
        (lambda x: special.gammainc(2, x), [np.inf], [1]),
        (lambda a: special.gammainc(a, 2), [np.inf], [0]),
        (lambda x: special.kv(2.5, x), [1e-200, 800, np.inf], [np.inf, 0, 0]),
        (lambda v: special.jv(v, 3), [500, 1e12], [0, 0]),
        (lambda v: special.yv(v, 3), [500, 1e12], [-np.inf, -np.inf]),
    ],
)
def test_the_limits_of_the_range(f, x, expected):
    np.testing.assert_allclose(f(np.array(x, float)), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("f", "x", "slope", "curvature"),
    [
        (special.j0, 0.0, 0, -0.5),
        (special.i1, -0.0, 0.5, 0),
        (special.dawsn, 0.0, 1, 0),
        (lambda x: special.jv(0, x), 0.0, 0, -0.5),
        (lambda x: special.jv(1, x), -0.0, 0.5, 0),
        (lambda x: special.jv(-2, x), 0.0, 0, 0.25),
        (lambda x: special.iv(2, x), 0.0, 0, 0.25),
        (lambda x: special.jv(1, x), -2.0, scipy.special.jvp(1, -2), scipy.special.jvp(1, -2, 2)),
        (lambda x: special.spherical_jn(0, x), 0.0, 0, -1 / 3),
        (lambda x: special.spherical_jn(1, x), 0.0, 1 / 3, 0),
        (lambda x: special.sici(x)[0], 0.0, 1, 0),
        (lambda x: special.expn(4, x), 0.0, -0.5, 1),
        (lambda x: special.gammainc(1, x), 0.0, 1, -1),
        (lambda x: special.gammainc(2, x), 0.0, 0, 1),
        (lambda a: special.gammainc(a, 0), 2.0, 0, 0),
        (lambda a: special.gammaincinv(a, 0), 2.0, 0, 0),
        (lambda x: special.betainc(1, 3, x), 0.0, 3, -6),
        (lambda x: special.betainc(3, 2, x), 1.0, 0, -12),
        (lambda a: special.betainc(a, 2, 1), 2.0, 0, 0),
        (lambda x: special.xlogy(x, np.e), 0.0, 1, 0),
        (lambda y: special.xlogy(0, y), 0.0, 0, 0),
        (lambda y: special.rel_entr(0, y), 0.5, 0, 0),
        (lambda y: special.kl_div(0, y), 0.5, 1, 0),
        (lambda power: special.boxcox(0, power), 2.0, 0.25, -0.25),
        (lambda z: special.poch(z, 2), -3.0, -5, 2),
        (lambda a: special.beta(a, 2), 1.0, -0.75, 1.75),
        (lambda h: special.owens_t(h, 1), 0.0, 0, -0.5 / np.pi),
    ],
)
def test_derivatives_at_special_points(f, x, slope, curvature):
    assert_close(aj.jvp(aj.grad(f), (x,), (1.0,)), (slope, curvature))


@each_pair_of_modes
def test_every_pair_of_modes_gives_one_hessian(second):
    def f(p):
        return special.kv(p[0], p[1])

    def by_scipy(p):
        return scipy.special.kv(*p)

    p, h = np.array([2.0, 3.5]), 1e-3 * np.eye(2)
    expected = [
        [sum(s * t * by_scipy(p + s * a + t * b) for s in (-1, 1) for t in (-1, 1)) for a in h]
        for b in h
    ]
    np.testing.assert_allclose(second(f)(p), np.array(expected) / 4e-6, rtol=1e-4)


def test_a_masked_element_outside_the_domain_adds_nothing_to_a_gradient():
    def loss(a, x):
        terms = special.gammainc(a, x) + special.kv(a, x) + special.logit(x)
        return aj.sum(aj.where(x > 0, terms, 0))

    slope = aj.jit(aj.grad(loss))
    assert_close(slope(2.0, np.array([0.5, -1.0, np.nan])), slope(2.0, np.array([0.5])))
    assert np.isnan(aj.grad(special.gammainc, argnums=1)(2.0, -1.0))
    assert np.isnan(aj.grad(special.jv)(2.0, -1.0))


def test_whole_numbers_are_exact():
    n = np.arange(23)
    assert special.factorial(n).tolist() == [scipy.special.factorial(k, exact=True) for k in n]
    assert special.comb(50, n).tolist() == [scipy.special.comb(50, k, exact=True) for k in n]
    assert special.comb(5, 3, repetition=True) == 35
    assert special.poch(3, 4) == 360


def test_the_functions_with_other_arguments():
    x = np.array([[-7.0, 1e-9, 0.3], [2.0, 5.5, 70.0]])
    for name in ("spherical_jn", "spherical_yn"):
        n = np.arange(3).reshape(3, 1, 1)
        expected = getattr(scipy.special, name)(n, x, derivative=True)
        assert_close(getattr(special, name)(n, x, derivative=True), expected)
    assert_close(special.softmax(x), scipy.special.softmax(x))
    assert_close(special.log_softmax(x, 1), scipy.special.log_softmax(x, 1))
    assert_close(special.multigammaln(x[1], 4), scipy.special.multigammaln(x[1], 4))
    assert np.isnan(special.multigammaln(1.5, 4))
    assert_close(special.bernoulli(60), scipy.special.bernoulli(60), 1e-11)
    n, m = np.array([[0, 1, 5, 5, 2, 300], [0, -1, 3, -4, 3, 250]])
    assert_close(special.sph_harm_y(n, m, 1.1, 0.4), scipy.special.sph_harm_y(n, m, 1.1, 0.4))
    slope = aj.grad(lambda theta: aj.real(special.sph_harm_y(5, 3, theta, 0.4)))(1.1)
    assert_close(slope, scipy.special.sph_harm_y(5, 3, 1.1, 0.4, diff_n=1)[1][0].real)
    assert special.wofz(np.float32([1])).dtype == aj.complex64
    assert special.erf is aj.erf


def test_bad_arguments_are_located_errors():
    with fails(TypeError, "gammainc"):
        special.gammainc(1j, 2.0)
    with fails(ValueError, "n >= 0"):
        special.bernoulli(-1)
    with fails(TypeError, "degree"):
        special.sph_harm_y(1.5, 1, 0.0, 0.0)
    with fails(aj.ShapeError, "betainc"):
        special.betainc(np.ones(2), np.ones(3), 0.5)
