"""Element-wise functions, and bits."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample
from support.numpy_cases import (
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
SPECIAL = np.array([0.0, -0.0, 5e-324, -3e-310, 0.5, -2.5, 3.0, 1e22, -1.7e308, inf, -inf, nan])
BYTES = np.array([[7, 200, 0, 255], [1, 2, 3, 128]], np.uint8)
EXTREMES = np.array([-(2**63), 2**63 - 1, -6, 0, 15])

CASES = [
    smooth("xp.deg2rad(a), xp.degrees(a), xp.exp2(a), xp.fabs(a), xp.sinc(a), xp.rint(a)", M),
    smooth("xp.modf(a), xp.frexp(a), xp.ldexp(a, b), xp.around(a, 1)", 9 * M[:3, :4], INTS),
    smooth(
        "xp.fmod(a, b), xp.divmod(a, b), xp.fmax(a, b), xp.fmin(a, b), xp.heaviside(a, b)", 3 * V, W
    ),
    smooth("xp.logaddexp2(a, b), xp.float_power(abs(a), b)", V, W),
    smooth("xp.exp2(a), xp.sinc(a / 3), xp.float_power(a, 1.5), xp.round(a, 1), xp.rint(a)", Z),
    smooth("xp.sinc(a)", [0.0, 1e-9, 0.318, 0.319]),
    edge(
        "xp.radians(a), xp.rad2deg(a), "
        "xp.exp2(a), xp.fabs(a), xp.sinc(a / 7), xp.modf(a), xp.float_power(a, -1)",
        INTS + 3,
    ),
    edge(
        "xp.exp2(a), xp.sinc(a), xp.spacing(a), xp.frexp(a), xp.round(a, 2), xp.ldexp(a, 3)",
        M.astype(np.float32),
    ),
    case("xp.isneginf(a), xp.isposinf(a), xp.spacing(a), xp.modf(a)", SPECIAL),
    *(
        edge(f"xp.{name}(a[:, None], a)", SPECIAL)
        for name in ["fmod", "fmax", "fmin", "heaviside", "logaddexp2"]
    ),
    edge("xp.fmod(a[:, None], b), xp.divmod(a, 7)", EXTREMES, [-7, 4, -(2**63)]),
    case("xp.gcd(a[:, None], b), xp.lcm(a[2:, None], b)", EXTREMES, [0, -4, 35]),
    edge("xp.gcd(a, 6), xp.lcm(a, 1), xp.fmod(a, 7), xp.round(a // 2, -1)", BYTES),
    edge("[xp.round(a, k) for k in (-2, -1, 0, 3)], a.round(-1)", [-250, -15, 25, 35, 149, 150]),
    edge("[xp.round(a, k) for k in (-30, -1, 1, 2)]", [0.25, 0.35, -2.675, 15.0, 25.0, inf, nan]),
    edge(
        "xp.round(a, 10), xp.round(a, 400), xp.round(a, -400)",
        [1e300, 0.5],
        reference="a, a, 0 * a",
    ),
    edge("xp.round(a, -1)", [2**62 + 1], reference="a - 5"),
    case(
        "xp.true_divide(a, 2), xp.invert(a), "
        "xp.bitwise_not(a), xp.left_shift(a, 2), xp.right_shift(a, 1)",
        INTS,
    ),
    case(
        "xp.bitwise_count(a), xp.bitwise_count(b), xp.bitwise_count(b.astype(np.int8))",
        EXTREMES,
        BYTES,
    ),
    case("xp.iscomplex(a), xp.isreal(a), xp.iscomplex(a.real), xp.isreal(a.real)", [1j, 2, nan]),
    case(
        "xp.array_equal(a, b), xp.array_equal(a, b, True), xp.array_equal(a[:2], b[:2])",
        [1, 2, nan],
        [1, 2, nan],
    ),
    case(
        "xp.array_equal(a, b), xp.array_equiv(a, b), xp.array_equiv(b[0], a), xp.array_equiv(a, c)",
        np.ones((3, 2)),
        np.ones((1, 2)),
        np.ones(3),
    ),
    edge(
        "xp.array_equal(a, a[:0]), xp.array_equal(a[:0], []), "
        "xp.array_equal(a, a[None]), xp.array_equiv(a, 1)",
        V,
    ),
    case("a.view(np.int64), a.view(np.uint16), a.view(np.complex128)", M[:, :4].copy()),
    case("a.view(np.int32), a.view(np.int8), (a > 3).view(np.uint8), (a & 1).view(bool)", BYTES),
    smooth("a.view(np.float64), a.view(np.float64).view(np.complex128)", Z),
    edge("a.view(np.uint8), a.view(np.float64), a[0, 0].view(np.int64)", Z.astype(np.complex64)),
    edge("xp.bitcast(a, np.uint16)", V.astype(np.float16), reference="a.view(np.uint16)"),
    case("xp.packbits(a), xp.packbits(a > 3, 0, 'little'), xp.packbits(a[:0])", INTS),
    case("xp.unpackbits(a), xp.unpackbits(a, 0, -3, 'little'), xp.unpackbits(a, -1, 35)", BYTES),
]


@each_case(CASES)
def test_values(case):
    check_values(case)


@each_case([case for case in CASES if case.is_smooth])
def test_derivatives(case):
    check_derivatives(case)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_frexp_and_ldexp_are_exact_over_the_whole_range(run, dtype):
    with np.errstate(all="ignore"):
        x = np.concatenate([SPECIAL, V, [np.finfo(dtype).smallest_subnormal]]).astype(dtype)
        powers = np.concatenate([np.arange(-2200, 2200), [-(2**31), 2**31 - 1]])[:, None]
        expected = np.ldexp(x, powers)
    np.testing.assert_array_equal(run(aj.ldexp, x, powers), expected, strict=True)
    for ours, theirs in zip(run(aj.frexp, x), np.frexp(x), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_exp2_is_exact_at_integers(run):
    powers = np.arange(-1074, 1024)
    np.testing.assert_array_equal(run(aj.exp2, powers), np.ldexp(1.0, powers))


def test_signs_of_zero(run):
    x = np.array([-3.0, -0.0, 3.0, -inf])
    np.testing.assert_array_equal(np.signbit(run(aj.modf, x)[0]), np.signbit(x))
    np.testing.assert_array_equal(np.signbit(run(aj.fmod, x[:3], 1.5)), np.signbit(x[:3]))


@each_mode
def test_derivatives_at_special_points(d):
    assert_close(d(d(aj.sinc))(0.0), -(np.pi**2) / 3)
    assert_close(d(d(lambda x: aj.logaddexp2(x, 1.0)))(1.0), np.log(2) / 4)
    assert_close(d(lambda x: aj.modf(x)[0] + aj.fmod(x - 2, 3.0))(2.0), 2.0)
    assert_close(d(aj.fmax, (0, 1))(nan, 1.0), (0.0, 1.0))
    assert_close(d(lambda x: aj.ldexp(x, 1010))(5e-324), 2.0**1010)


ERRORS = [
    (lambda: aj.gcd(V, 2), aj.TypeError, "the operands of gcd must have an integer type"),
    (lambda: aj.ldexp(V, 0.5), aj.TypeError, "the exponent of ldexp"),
    (lambda: aj.fmod(INTS, 0), aj.ValueError, "zero"),
    (lambda: aj.fmax(Z, 0), aj.TypeError, "needs an order"),
    (lambda: aj.frexp(Z), aj.TypeError, "frexp"),
    (lambda: aj.bitwise_count(V), aj.TypeError, "the operand of bitwise_count"),
    (lambda: aj.bitcast(V, aj.complex128), aj.ValueError, "whole number of elements"),
    (lambda: aj.bitcast(1.0, aj.int8), aj.ShapeError, "whose width differs"),
    (lambda: aj.unpackbits(INTS), aj.TypeError, "takes u8"),
    (lambda: aj.unpackbits(BYTES, count=-65), aj.ValueError, "more bits than there are"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), ERRORS, ids=[row[2] for row in ERRORS])
def test_errors(call, kind, pattern):
    for run in (call, aj.jit(call)):
        with pytest.raises(kind, match=f"^{__file__}:.*{pattern}"):
            run()
