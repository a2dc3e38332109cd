"""Special functions and their first two derivatives, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

import adjoin as aj
from adjoin import special
from support.special_reference import REFERENCES, derivatives

# The value, the gradient and the Hessian. docs/special.md gives these.
TOLERANCES = (2e-13, 1e-12, 1e-10)
# These take a whole number first.
ORDERED = {"polygamma", "expn", "spherical_jn", "spherical_yn"}
# Second derivatives take seconds to compile, and these share theirs with a function that is tested.
FIRST_ORDER = {"betaincc", "betainccinv", "gammainccinv", "betaln", "ive", "kve", "spherical_yn"}
PARTS = {
    "si": lambda x: special.sici(x)[0],
    "ci": lambda x: special.sici(x)[1],
    "fresnel_s": lambda x: special.fresnel(x)[0],
    "fresnel_c": lambda x: special.fresnel(x)[1],
}

# Both sides of each change of method, whole parameters, and the tails.
POSITIVE = [1e-30, 1e-4, 0.3, 1, 1.9, 2, 2.1, 4, 4.1, 7.9, 8.1, 19.9, 20.1, 44, 46, 600]
REAL = [-30.3, -4.2, -0.7, *POSITIVE]
ORDERS = [
    (0, 1e-3), (-0.0, 0.7), (0.5, 1.9), (0.5, 2.2), (1, 2.9), (1.5, 30), (2.3, 1e-20), (3, 4.1),
    (7.7, 7.6), (7.7, 7.8), (-0.3, 5), (-2, 1.5), (-4.6, 12), (30.2, 39), (30.2, 41), (45.1, 0.1),
    (2.2, 59.5), (2.2, 60.5), (70.4, 66), (170.2, 20), (200.3, 210), (0.4, 500),
]  # fmt: skip
GAMMA = [
    (1e-10, 0.5), (1e-5, 30), (0.3, 1e-100), (0.5, 1.4), (0.5, 1.6), (1, 1e-9), (1, 0.5), (1, 3),
    (2, 7), (3, 3.9), (3, 4), (2.5, 600), (19.9, 20), (20, 20), (20, 10.1), (20, 39), (50, 20),
    (50, 110), (1e3, 700), (1e5, 1.001e5),
]  # fmt: skip
BETA = [
    (1e-8, 2, 0.1), (2, 1e-8, 0.9), (0.5, 0.5, 0.3), (0.5, 3, 0.1), (1, 1, 0.25), (2, 1, 0.3),
    (2, 3, 0.2), (2, 3, 0.9), (3, 2.5, 1e-60), (4, 6, 1 - 1e-9), (1e6, 0.5, 1 - 3e-6),
    (1.5, 1e7, 1e-7), (9, 11, 0.4), (30, 40, 0.05), (30, 40, 0.44), (2e3, 3e3, 0.39),
]  # fmt: skip
GAMMA_QUANTILES = [(0.01, 0.3), (0.5, 1e-20), (1, 0.5), (3, 0.999), (12, 1e-100), (300, 0.2)]
BETA_QUANTILES = [(0.05, 0.1, 0.4), (0.5, 2, 1e-5), (1, 1, 0.3), (2, 3, 0.9), (40, 300, 1e-30)]
RATIOS = [(0.3, 0.4), (2, 3), (1e-8, 5), (7.5, 1e-9), (1e10, 2.5), (40, 30), (-2.3, 0.9), (-3.6, 7)]
POWERS = [(0.3, 0), (2, 1e-9), (2, 1.4), (2, 1.5), (1e-9, 3), (50, -2.5), (0.9, -1)]
SHARES = [(0.2, 0.7), (1, 1 + 1e-9), (3, 0.5), (1e-100, 1), (1e20, 1e-20)]
POINTS = {
    **dict.fromkeys(["j0", "j1", "i0", "i0e", "i1", "i1e", "dawsn", "si", "expi"], REAL),
    **dict.fromkeys(["y0", "y1", "k0", "k0e", "k1", "k1e", "exp1", "ci", "entr"], POSITIVE),
    **dict.fromkeys(["fresnel_s", "fresnel_c"], (-3.3, 1e-9, 0.8, 1.59, 1.6, 2.3, 40.1, 12345.678)),
    **dict.fromkeys(["jv", "yv", "iv", "ive", "kv", "kve"], ORDERS),
    **dict.fromkeys(["gammainc", "gammaincc"], GAMMA),
    **dict.fromkeys(["betainc", "betaincc"], BETA),
    **dict.fromkeys(["gammaincinv", "gammainccinv"], GAMMA_QUANTILES),
    **dict.fromkeys(["betaincinv", "betainccinv"], BETA_QUANTILES),
    **dict.fromkeys(["beta", "betaln"], (*RATIOS, (-0.5, -0.7))),
    **dict.fromkeys(["boxcox", "boxcox1p"], POWERS),
    **dict.fromkeys(["xlogy", "xlog1py", "rel_entr", "kl_div"], SHARES),
    **dict.fromkeys(["spherical_jn", "spherical_yn"], ((0, 1e-5), (1, 3), (9, 4), (3, 700))),
    "logit": [1e-100, 0.2, 0.5 + 1e-12, 1 - 1e-9],
    "cosm1": [1e-20, 1, 6.283],
    "erfcx": [-25, -1, 1e-12, 0.5, 6.9, 7.1, 1e8],
    "erfinv": [-0.999999, 1e-30, 0.3, 0.9995],
    "erfcinv": [1e-100, 0.01, 0.9, 1.9],
    "log_ndtr": [-1e9, -30, -1.1, -0.9, 0, 3, 30],
    "ndtri_exp": [-1e9, -701, -699, -5, -0.69, -1e-30],
    "owens_t": [(0.1, 0.2), (-2, 1), (3, -0.5), (0.5, 30), (20, 0.1), (12, 1.5), (1, 1e-9)],
    "gamma": [-150.5, -2.5, -1e-9, 1e-30, 0.5, 1, 5, 23.9, 24.1, 170.3],
    "gammaln": [-7.5, 1e-30, 1 + 1e-9, 9.9, 1e12],
    "factorial": [0, 0.5, 20, 100],
    "poch": [*RATIOS, (3, 0), (4.5, -2), (-3.3, -1.4), (2.5, -4.2), (-2, 5)],
    "comb": [(10, 3), (10, 5), (7.5, 6.2), (1e9, 2), (300, 100)],
    "polygamma": [(0, 2.5), (1, 1e-9), (1, -3.3), (2, 1e9), (3, -0.5), (25, 7)],
    "zeta": [(1 + 1e-9, 1), (1.5, 0.01), (2, 1e9), (7, 2.5), (60, 30)],
    "riemann_zeta": [-60.5, -3, -0.11, -0.09, 0, 0.5, 2, 12],
    "spence": [1e-9, 0.49, 0.51, 1 + 1e-9, 1.9, 2.1, 1e20],
    "expn": [(0, 0.5), (1, 0.2), (2, 1e-9), (2, 1.6), (29, 1.4), (30, 0.01), (5, 300)],
}


def with_derivatives(f, points, fixed, order):
    def at(point):
        def gradient(free):
            value, slopes = aj.value_and_grad(lambda x: f(*point[:fixed], *x))(free)
            return slopes, (value, slopes)

        if order == 1:
            return gradient(point[fixed:])[1]
        hessian, (value, slopes) = aj.jacfwd(gradient, has_aux=True)(point[fixed:])
        return value, slopes, hessian

    return map(np.asarray, aj.jit(aj.vmap(at))(points))


@pytest.mark.parametrize("name", POINTS)
def test_a_function_and_its_derivatives_agree_with_mpmath(name):
    points = np.array(POINTS[name], float).reshape(len(POINTS[name]), -1)
    fixed, public = int(name in ORDERED), name.removeprefix("riemann_")
    f, order = PARTS.get(name) or getattr(special, public), 1 if name in FIRST_ORDER else 2
    results = with_derivatives(f, points, fixed, order)
    for point, *actual in zip(points, *results, strict=True):
        expected = derivatives(REFERENCES[public], point, fixed)
        # An entry that is zero, or nearly, is held to the rounding of the one of an order below.
        reach = np.maximum(np.abs(point[fixed:]), 1)
        slopes = np.abs(expected[1])
        floors = (
            0,
            abs(expected[0]) / reach,
            np.add.outer(slopes, slopes) / np.outer(reach, reach),
        )
        for k, got in enumerate(actual):
            margin = TOLERANCES[k] * np.abs(expected[k]) + 1e-14 * floors[k]
            assert np.all(np.abs(got - expected[k]) <= margin), (point.tolist(), got, expected[k])


def faddeeva(z):
    return mp.exp(-z * z) * mp.erfc(-1j * z)


@pytest.mark.parametrize(
    ("f", "reference"), [(special.wofz, faddeeva), (special.loggamma, mp.loggamma)]
)
def test_a_complex_function_and_its_derivatives_agree_with_mpmath(f, reference):
    points = [0.45 + 1e-9j, 0.5 - 0.2j, 3 + 4j, -6.9 + 0.1j, 7.1 + 1e-5j, -2.5 - 3j, -300.5 + 40j]

    def slope(g):
        return lambda z: aj.jvp(g, (z,), (aj.ones_like(z),))[1]

    for order, g in enumerate([f, slope(f), slope(slope(f))]):
        with mp.workdps(40):
            expected = [complex(mp.diff(reference, z, order)) for z in points]
        np.testing.assert_allclose(aj.jit(g)(np.array(points)), expected, rtol=TOLERANCES[order])


def test_huge_shapes_and_orders_keep_their_digits():
    a, x = 8875246.979169535, 8860576.168790633
    with mp.workdps(30):
        tail = float(REFERENCES["gammainc"](mp.mpf(a), mp.mpf(x)))
    assert special.gammainc(a, x).item() == pytest.approx(tail, rel=1e-13, abs=0)
    assert special.gammaincinv(a, tail).item() == pytest.approx(x, rel=1e-15)
    a, b = 2e10, 7e11
    with mp.workdps(40):
        scale = mp.log(mp.beta(a, b))

        def density(t):
            return mp.exp((a - 1) * mp.log(t) + (b - 1) * mp.log1p(-t) - scale)

        for x in a / (a + b) - np.array([1e-8, 2e-6]):
            tail = float(
                mp.quad(lambda t, x=x: density(t) / density(mp.mpf(x)), x - np.linspace(3e-6, 0, 9))
                * density(mp.mpf(x))
            )
            assert special.betainc(a, b, x).item() == pytest.approx(tail, rel=1e-13, abs=0)
            assert special.betaincinv(a, b, tail).item() == pytest.approx(x, rel=1e-15, abs=0)
    assert special.betaincinv(1e80, 3e80, 0.9).item() == pytest.approx(0.25, rel=1e-15)
    v, x = 1e6, 1e6 + np.array([-500, -1, 0.5, 3000])
    wronskian = special.jv(v + 1, x) * special.yv(v, x) - special.jv(v, x) * special.yv(v + 1, x)
    np.testing.assert_allclose(wronskian, 2 / (np.pi * x), rtol=1e-7)
