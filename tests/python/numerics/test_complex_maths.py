"""Complex arithmetic and maths: values, branch cuts, special values, range and derivatives."""

import itertools

import numpy as np
import pytest

import adjoin as aj
from support.checks import complex_sample
from support.ways import assert_agrees, each_way

SLOPES = {
    "sqrt": lambda z: 0.5 / np.sqrt(z),
    "exp": np.exp,
    "expm1": np.exp,
    "log": lambda z: 1 / z,
    "log1p": lambda z: 1 / (1 + z),
    "log2": lambda z: 1 / z / np.log(2),
    "log10": lambda z: 1 / z / np.log(10),
    "sin": np.cos,
    "cos": lambda z: -np.sin(z),
    "tan": lambda z: 1 / np.cos(z) ** 2,
    "sinh": np.cosh,
    "cosh": np.sinh,
    "tanh": lambda z: 1 / np.cosh(z) ** 2,
    "asin": lambda z: 1 / np.sqrt(1 - z * z),
    "acos": lambda z: -1 / np.sqrt(1 - z * z),
    "atan": lambda z: 1 / (1 + z * z),
    "asinh": lambda z: 1 / np.sqrt(1 + z * z),
    "acosh": lambda z: 1 / (np.sqrt(z - 1) * np.sqrt(z + 1)),
    "atanh": lambda z: 1 / (1 - z * z),
}
each_function = pytest.mark.parametrize("name", SLOPES)
# NumPy takes the others from the C library, which follows C99.
C99 = [name for name in SLOPES if name not in ("expm1", "log1p", "log2", "log10")]


def grid(*magnitudes, dtype=complex):
    parts = [sign * x for x in magnitudes for sign in (1, -1)]
    return np.array([complex(x, y) for x, y in itertools.product(parts, parts)], dtype)


@each_function
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_values_over_the_whole_range(name, dtype):
    limits = np.finfo(dtype)
    edge = np.log(limits.max) + 0.2
    z = grid(0, limits.tiny * 4, 1e-9, 0.3, 0.9, 1, 1.5, 3, 25, edge, 1e10, limits.max, dtype=dtype)
    with np.errstate(all="ignore"):
        wide = z.astype(np.clongdouble)
        expected = getattr(np, name)(wide)
        if name == "log1p":
            near = np.log1p(wide.real * (2 + wide.real) + wide.imag**2) / 2
            expected.real = np.where(abs(wide) < 0.5, near, expected.real)
        expected = expected.astype(dtype)
    actual = np.asarray(aj.jit(getattr(aj, name))(z))
    assert actual.dtype == dtype
    is_finite = np.isfinite(expected)
    assert (np.isfinite(actual) == is_finite).all()
    error = abs(actual[is_finite].astype(np.clongdouble) - expected[is_finite])
    size = abs(expected[is_finite].astype(np.clongdouble))
    assert z[is_finite][error > 8 * limits.eps * size + limits.tiny].tolist() == []


@pytest.mark.parametrize("name", C99)
def test_special_values_and_the_signs_of_zeros(name, run):
    z = grid(0, 0.5, 2, np.inf, np.nan)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    if name == "acosh":  # As C17 and the array API have it.
        expected.imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
    actual = np.asarray(run(getattr(aj, name), z))
    # C99 leaves some signs open where an argument is not finite.
    is_settled = np.isfinite(z)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(abs(part(actual)), abs(part(expected)), rtol=1e-14)
        has_sign = is_settled | (np.isfinite(part(expected)) & (part(expected) != 0) & ~np.isnan(z))
        assert z[has_sign & (np.signbit(part(actual)) != np.signbit(part(expected)))].tolist() == []


@each_function
def test_derivatives_are_right_on_the_axes_too(name):
    z = np.array([0.3, 0.3j, -0.4j, 0.5 + 0.5j, 2 + 1j, -2 - 3j, 1j + 1, 20 + 1j, 0.8 + 0.6j])
    if name not in ("sqrt", "log", "log2", "log10", "acosh"):
        z = np.append(z, [0, -0.3])
    f, slope = getattr(aj, name), SLOPES[name]

    def derivatives(z):
        along_y = aj.jvp(f, (z,), (1j,))[1] / 1j
        first = aj.grad(f, holomorphic=True)
        return first(z), along_y, aj.jvp(first, (z,), (1j,))[1] / 1j

    reverse, forward, second = aj.jit(aj.vmap(derivatives))(z)
    np.testing.assert_allclose(reverse, slope(z), rtol=1e-13)
    np.testing.assert_allclose(forward, slope(z), rtol=1e-13)
    np.testing.assert_allclose(second, (slope(z + 1e-6) - slope(z - 1e-6)) / 2e-6, 1e-7, 1e-9)


@each_way
def test_division_neither_overflows_nor_underflows(way):
    a = np.array([1e308 + 1e308j, 1e-310 + 2e-310j, 1 + 2j, 1e200, 3 + 4j])
    b = np.array([1e308 + 1e308j, 1e-310 - 1e-310j, 1e300 + 1e300j, 1e200j, 2 + 0j])
    expected = a.astype(np.clongdouble) / b
    np.testing.assert_allclose(way(aj.divide, a, b), expected.astype(complex), rtol=1e-15)
    assert way(aj.divide, 1 - 1j, 0j).item() == complex(np.inf, -np.inf)


@each_way
def test_a_product_with_the_conjugate_is_exactly_real(way):
    assert not np.asarray(way(lambda z: z * z.conj(), aj.asarray(complex_sample(100)))).imag.any()


@each_way
def test_reals_are_promoted_as_in_numpy_so_cuts_are_met_from_the_same_side(way):
    z = np.array([2 + 0j])
    assert_agrees(
        way(lambda z: (aj.sqrt(1 - z), aj.sqrt(-3 * z)), aj.asarray(z)),
        (np.sqrt(1 - z), np.sqrt(-3 * z)),
    )


@each_way
def test_powers(way):
    z, w = complex_sample(5), complex_sample(5, seed=1)
    assert_agrees(
        way(lambda z, w: (z**w, z**-3, 2**z, z**0.5), aj.asarray(z), w), (z**w, z**-3, 2**z, z**0.5)
    )
    assert way(lambda z: z**2, aj.asarray(1j)).item() == -1
    assert way(aj.pow, np.zeros(3, complex), np.array([0, 2, 0.5 + 1j])).tolist() == [1, 0, 0]


def test_a_polynomial_has_its_derivatives_at_zero():
    def polynomial(z):
        return aj.sum(aj.array([5, 4, 3, 2]) * z ** aj.arange(4))

    slope = aj.grad(polynomial, holomorphic=True)
    assert (slope(0j), aj.grad(slope, holomorphic=True)(0j)) == (4, 6)


def test_magnitudes_keep_their_range_and_their_curvature_at_zero(run):
    assert run(aj.abs, 3e200 + 4e200j).item() == pytest.approx(5e200)
    assert run(aj.linalg.norm, np.array([3e-200, 4e-200j])).item() == pytest.approx(5e-200, abs=0)
    assert run(aj.sign, 1.2e308 - 1.6e308j).item() == pytest.approx(0.6 - 0.8j)
    assert run(aj.grad(aj.abs), 0j) == 0
    power = aj.hessian(lambda v: abs(aj.complex(v[0], v[1])) ** 2)
    assert run(power, np.zeros(2)).tolist() == [[2, 0], [0, 2]]


def test_a_phase_factor_costs_no_exponential():
    def phase(angle, rate):
        return aj.exp(1j * rate * angle)

    assert " exp " not in aj.jit(phase).optimised_ir(np.ones(100), 2.0)
    np.testing.assert_allclose(aj.jit(phase)(np.array([1, np.nan]), 2.0), [np.exp(2j), np.nan])
    assert aj.grad(lambda t: phase(t, 2.0).imag)(1.0).item() == pytest.approx(2 * np.cos(2))


def test_expm1_of_zero_has_a_positive_real_part(run):
    z = grid(0.0)
    result = np.asarray(run(aj.expm1, z))
    assert not np.signbit(result.real).any()
    assert np.signbit(result.imag).tolist() == np.signbit(z.imag).tolist()


def test_the_sign_of_an_infinity_is_its_direction(run):
    z = np.array([complex(np.inf, 1), complex(-np.inf, 0), complex(2, -np.inf)])
    assert run(aj.sign, z).tolist() == [1, -1, -1j]


def test_the_logarithm_has_a_pole_at_zero(run):
    assert np.isinf(run(aj.grad(aj.log, holomorphic=True), 0j))
    assert run(aj.grad(lambda z: aj.where(z == 0, 0, z * aj.log(z)).real), 0j) == 0
