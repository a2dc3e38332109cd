"""Second derivatives at the tip of a norm are true or NaN, and those of its square are true."""

import numpy as np
import pytest

import adjoin as aj
from adjoin import linalg, optim
from support.checks import sample
from support.ways import assert_near, compiled, each_mode, each_pair_of_modes, each_way

NORMS = {
    "norm": aj.norm,
    "frobenius": lambda v: linalg.matrix_norm(v[None]),
    "rows": lambda v: linalg.vector_norm(aj.stack([v + 1, v]), axis=1, keepdims=True)[1, 0],
    "global": lambda v: optim.global_norm([v[:1], {"rest": v[1:]}]),
    "hypot": lambda v: aj.hypot(aj.norm(v[1:]), v[0]),
}


def assert_true_or_nan(actual, expected):
    actual = np.asarray(actual)
    assert_near(np.where(np.isnan(actual), expected, actual), expected)


@each_way
@each_pair_of_modes
@pytest.mark.parametrize("size", [2, 40])
@pytest.mark.parametrize("name", NORMS)
def test_the_square_of_a_norm(way, second, name, size):
    assert_near(way(second(lambda v: NORMS[name](v) ** 2), np.zeros(size)), 2 * np.eye(size))


@each_way
@each_pair_of_modes
def test_the_square_of_an_absolute_value(way, second):
    assert way(second(lambda x: abs(x) ** 2), 0.0) == 2
    assert_near(way(second(lambda v: aj.sum(0.5 * abs(v) * abs(v))), np.zeros(20)), np.eye(20))


@each_way
@each_pair_of_modes
def test_the_square_of_a_square_root(way, second):
    assert_near(way(second(lambda v: aj.sqrt(v @ v) ** 2), np.zeros(2)), 2 * np.eye(2))
    assert_near(aj.jacrev(lambda x: aj.sqrt(x) ** 2)(np.zeros(2)), np.eye(2))


@each_pair_of_modes
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_multiples_of_a_square(second, dtype):
    zero = np.zeros(3, dtype)
    assert_near(second(lambda v: 1 + 0.5 * aj.norm(v) * aj.norm(v))(zero), np.eye(3), 1e-6)
    assert_near(second(lambda v: aj.norm(v) * aj.norm(v))(np.zeros(40, dtype)), 2 * np.eye(40))
    assert_near(second(lambda v: linalg.vector_norm(v, ord=3) ** 2)(zero[:1]), [[2]])
    assert_near(second(lambda v: aj.exp(-((aj.norm(v) / 2) ** 2)))(zero), -0.5 * np.eye(3), 1e-6)
    assert_near(second(lambda v: aj.std(v) ** 2)(zero + 2), (np.eye(3) - 1 / 3) * 2 / 3, 1e-6)


@each_way
@each_pair_of_modes
@pytest.mark.parametrize("name", [*NORMS, "abs"])
def test_another_smooth_function_of_a_norm(way, second, name):
    def kernel(ab):
        difference = ab[0] - ab[1]
        r = abs(difference[0]) if name == "abs" else NORMS[name](difference)
        return (1 + r) * aj.exp(-r)

    mixed = way(second(kernel), np.ones((2, 2)))[0, :, 1]
    assert_true_or_nan(mixed, np.diag([1.0, 0.0]) if name == "abs" else np.eye(2))


@each_pair_of_modes
@pytest.mark.parametrize("wrap", [lambda f: f, aj.checkpoint], ids=["plain", "checkpoint"])
def test_a_tip_that_is_masked_does_no_harm(second, wrap):
    def energy(x, shift):
        r = wrap(lambda x: aj.norm(x[:, None] - x[None] + shift * aj.eye(5)[..., None], axis=2))(x)
        return aj.sum(aj.where(aj.eye(5) == 1, 0, aj.cos(r)))

    x = sample(5, 3)
    assert_near(compiled(second(energy), x, 0.0), aj.hessian(energy)(x, 1.0))


@each_pair_of_modes
def test_nor_does_one_that_never_moves(second):
    x = sample(6, 2)

    def kernel(widths, shift):
        r = aj.norm((x[:, None] - x[None] + shift) / widths, axis=2)
        return aj.sum((1 + r) * aj.exp(-r))

    widths = np.array([1.0, 2.0])
    assert_near(compiled(second(kernel), widths, 0.0), aj.hessian(kernel)(widths, 1e-30))
    assert_near(second(kernel)(2.0, 0.0), aj.hessian(kernel)(2.0, 1e-30))


@each_pair_of_modes
def test_abs_keeps_finite_derivatives_where_no_curvature_is_lost(second):
    zero = np.zeros(3)
    assert_near(second(lambda v: aj.sum(v * v + 0.1 * abs(v)))(zero), 2 * np.eye(3))
    assert_near(second(lambda v: aj.sum(aj.exp(v - 0.1 * v * abs(v))))(zero), np.eye(3))
    assert_near(second(lambda v: aj.sum(v * v + abs(v) ** 3))(zero), 2 * np.eye(3))


@each_way
@each_mode
@pytest.mark.parametrize(
    "f, edge, slope",
    [
        (lambda x: aj.cos(aj.sqrt(x)), 0, -0.5),
        (lambda x: aj.cos(3 * aj.acos(x)), 1, 9),
        (lambda x: (1 + x**0.5) * aj.exp(-(x**0.5)), 0, -0.5),
    ],
)
def test_an_infinite_slope_under_a_stationary_point(way, d, f, edge, slope):
    x = np.array([edge, 0.5])
    assert_true_or_nan(way(d(lambda x: aj.where(x < 2, f(x), 0)), x)[0], [slope, 0])
    assert_near(way(d(lambda x: aj.where(x == edge, 0, f(x))), x)[0], [0, 0])


@each_way
@each_mode
def test_slopes_at_zero_stay_zero(way, d):
    def all_of_them(v):
        return aj.norm(v) + aj.std(v) + aj.hypot(v[0], v[1]) + aj.sum(aj.exp(abs(v)))

    assert_near(way(d(all_of_them), np.zeros(12)), np.zeros(12))
    assert aj.linearize(all_of_them, np.zeros(12))[1](np.ones(12)) == 0


@each_pair_of_modes
@pytest.mark.parametrize("size", [2, 40])
def test_higher_powers_have_no_curvature(second, size):
    for power in (3, 4):
        assert not np.any(second(lambda v, power=power: aj.norm(v) ** power)(np.zeros(size)))
    assert second(second(lambda x: abs(x) ** 4))(0.0) == 24


@pytest.mark.parametrize(
    "outer",
    [lambda x: aj.exp(abs(x)), lambda x: aj.hypot(x, 0 * x), lambda x: aj.norm(aj.stack([x, x]))],
)
@pytest.mark.parametrize("derivative", [aj.jacfwd, aj.jacrev])
def test_the_factor_of_a_root_of_zero_has_no_slope(run, outer, derivative):
    assert run(derivative(lambda b, u: outer(b * aj.sqrt(u))), 0.3, 0.0) == 0
    assert run(derivative(lambda b, u: outer(aj.sqrt(u) * b / 2)), 0.3, 0.0) == 0
