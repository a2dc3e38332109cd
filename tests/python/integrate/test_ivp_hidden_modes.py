"""Derivatives that excite modes which the state does not."""

import re

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import RATES, each_family, each_method, each_stiff_method, lotka_volterra
from support.ways import assert_near, each_mode, each_pair_of_modes

FINE = {"rtol": 1e-9, "atol": 1e-11}


@each_method
@each_mode
@pytest.mark.parametrize("sign", [1, -1])
def test_a_coupling_that_starts_at_zero(method, d, sign):
    def final(c):
        def fun(t, y):
            return [-sign * y[0], sign * (c * y[0] - 100 * y[1])]

        return solve_ivp(fun, (0, sign * 5), [1.0, 0], method, **FINE).y[1, -1]

    assert_allclose(d(final)(0.0), np.exp(-5) / 99, 1e-6)


@each_method
def test_a_source_in_a_rod_of_uniform_heat(method):
    def final(source):
        def fun(t, u):
            return 400 * (aj.roll(u, 1) - 2 * u + aj.roll(u, -1)) - u + source

        return solve_ivp(fun, (0, 1), np.ones(20), method, **FINE).y[0, -1]

    one = np.eye(20)
    a = 400 * (np.roll(one, 1, 0) - 2 * one + np.roll(one, -1, 0)) - one
    expected = np.linalg.solve(a, scipy.linalg.expm(a) - one)[0]
    assert_allclose(aj.jit(aj.grad(final))(np.zeros(20)), expected, 1e-7)


@each_method
@pytest.mark.parametrize("end", [2, 100])
def test_an_equilibrium(method, end):
    def final(u):
        return solve_ivp(lambda t, y: u - y, (0, end), 0.0, method, **FINE).y[-1]

    assert_allclose(aj.jit(aj.grad(final))(0.0), 1 - np.exp(-end), 1e-6)


def beside_a_decay(method, **options):
    """The position of an oscillator that starts at x, whose slope is cos(30)."""

    def final(x):
        def fun(t, y):
            return [y[1], -900 * y[0], -y[2]]

        return solve_ivp(fun, (0, 1), [x, 0, 1], method, **options).y[0, -1]

    return final


@each_method
@pytest.mark.parametrize("x", [0.0, 1e-14])
def test_an_oscillator_at_rest_beside_a_moving_state(method, x):
    assert_allclose(aj.grad(beside_a_decay(method, **FINE))(x), np.cos(30), atol=1e-6)


@each_method
def test_default_tolerances_hold_for_derivatives_as_they_do_for_states(method):
    final = beside_a_decay(method)
    assert_allclose(aj.grad(final)(0.0), final(1.0), atol=2e-3)


@pytest.mark.parametrize(
    "around",
    [
        aj.jit,
        aj.checkpoint,
        lambda f: lambda x: aj.vmap(f)(aj.stack([x, 2 * x]))[0],
        lambda f: lambda x: aj.scan(lambda y, _: (f(y), y), x, np.zeros(2))[1][1],
        lambda f: lambda x: f(aj.linalg.solve(np.eye(3), aj.full(3, x))[0]),
        lambda f: lambda x: f(aj.linalg.cg(np.eye(3), aj.full(3, x), rtol=1e-12)[0][0]),
    ],
    ids=["jit", "checkpoint", "vmap", "scan", "solve", "cg"],
)
@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_solve_within_other_code(around, checkpoint):
    final = around(beside_a_decay("Tsit5", checkpoint=checkpoint, **FINE))
    assert_allclose(aj.jit(aj.grad(final))(0.0), np.cos(30), atol=1e-6)


@each_pair_of_modes
@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_mode_that_only_a_second_derivative_excites(second, checkpoint):
    final = beside_a_decay("Tsit5", checkpoint=checkpoint, **FINE)
    assert_allclose(aj.jit(second(lambda x: final(x * x)))(0.0), 2 * np.cos(30), atol=1e-6)


@each_stiff_method
def test_a_stiff_mode_whose_rate_varies(method):
    def final(u):
        def fun(t, y):
            return 1e4 * (2 + aj.sin(9 * t)) * (u * aj.sin(5 * t) - y) + 5 * u * aj.cos(5 * t)

        return solve_ivp(fun, (0, 3), 0.0, method, [1, 2, 3], rtol=1e-7, atol=1e-9).y

    assert_near(aj.jit(aj.jacrev(final))(0.0), np.sin([5, 10, 15]), 1e-5)


@each_stiff_method
def test_a_parameter_of_an_algebraic_equation(method):
    def final(u):
        def fun(t, y):
            return [y[1] - y[0], u - y[1]]

        return solve_ivp(fun, (0, 2), [0, 0], method, [1, 2], mass=[1, 0], **FINE).y[0]

    assert_near(aj.jit(aj.jacfwd(final))(0.0), 1 - np.exp([-1, -2]), 1e-7)


@each_family
@pytest.mark.parametrize(("unit", "atol"), [(1e6, 1.0), (1e-9, 1e-15)])
def test_a_state_in_other_units(method, unit, atol):
    def final(u):
        return solve_ivp(lambda t, y: u + unit - y, (0, 5), unit, method, atol=atol).y[-1]

    assert_allclose(aj.grad(final)(0.0), 1 - np.exp(-5), 2e-3)


@each_family
def test_a_huge_derivative_hides_no_other(method):
    def final(p):
        def fun(t, y):
            return [y[1], -900 * y[0], -1e9 * p[1] * y[2]]

        return solve_ivp(fun, (0, 1), [p[0], 0, 1], method, rtol=1e-6).y[0, -1]

    assert_near(aj.grad(final)(np.array([0, 1e-9])), [np.cos(30), 0], 5e-3)


@each_family
def test_a_derivative_that_is_only_rounding_takes_few_steps(method):
    def solved(k):
        def fun(t, y):
            return k * (aj.sin(t) ** 2 + aj.cos(t) ** 2 - y)

        solution = solve_ivp(fun, (0, 10), 1.0, method, rtol=1e-10, atol=1e-12)
        return solution.y[-1], solution.nfev

    slope, evaluations = aj.grad(solved, has_aux=True)(1.0)
    assert abs(slope) < 1e-12
    assert evaluations < 1000


@each_family
def test_every_derivative_takes_the_same_steps(method):
    def solved(x, y):
        def fun(t, y):
            return [y[1], x - 900 * y[0], -y[2]]

        return (solve_ivp(fun, (0, 1), [y, 0, 1], method).y[:, -1].sum(),) * 2

    forward, reverse = (d(solved, (0, 1), has_aux=True)(0.0, 0.0) for d in (aj.jacfwd, aj.jacrev))
    assert_near(aj.tree.leaves(forward), aj.tree.leaves(reverse), 1e-10)


def test_a_solve_with_no_derivative_has_no_code_for_one():
    def fun(t, y, p):
        return aj.where(y[0] < 2, 1, 0.5) * aj.asarray(lotka_volterra(t, y, p)) + aj.cbrt(y[1])

    solve = aj.jit(lambda p: solve_ivp(fun, (0, 1), [1, 1], args=(p,), first_step=0.1).y)
    plan = solve.optimised_ir(RATES)
    assert len(re.findall(r"\bcbrt\b", plan)) == 6  # The first slope is a constant.
    assert len(re.findall(r"\bwhile\b", plan)) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mode_that_becomes_fast(dtype):
    def final(c):
        def fun(t, y):
            return [-y[0], c * y[0] - aj.where(t < 2, 0.5, 100) * y[1]]

        return solve_ivp(fun, (0, 8), np.array([1, 0], dtype), rtol=1e-6, atol=1e-9).y[1, -1]

    assert_allclose(aj.grad(final)(dtype(0)), np.exp(-8) / 99, 1e-3)


def test_a_model_with_a_rule_for_reverse_mode():
    @aj.custom_vjp
    def damped(y):
        return -100 * y

    damped.defvjp(lambda y: (damped(y), None), lambda _, g: (-100 * g,))

    def final(u):
        return solve_ivp(lambda t, y: u + damped(y), (0, 5), 0.0, **FINE).y[-1]

    assert_allclose(aj.grad(final)(0.0), 0.01, 1e-6)


def by_callback(g):
    return aj.pure_callback(lambda x: -900 * np.asarray(x), g, g)


@pytest.mark.parametrize("rule", [by_callback, lambda g: aj.clip(-900 * g, -1e9, 1e9)])
@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_model_with_no_forward_mode(rule, checkpoint):
    @aj.custom_vjp
    def force(x):
        return by_callback(x)

    force.defvjp(lambda x: (force(x), None), lambda _, g: (rule(g),))

    def final(x):
        def fun(t, y):
            return [y[1], force(y[0]), -y[2]]

        options = {"rtol": 1e-6, "atol": 1e-8, "checkpoint": checkpoint}
        return solve_ivp(fun, (0, 1), [x, 0, 1], **options).y[0, -1]

    assert_allclose(aj.jit(aj.grad(final))(0.0), np.cos(30), atol=1e-4)


def test_a_model_with_no_derivative_still_solves(run):
    def final(y0):
        def fun(t, y):
            return aj.pure_callback(lambda x: -np.asarray(x), y, y)

        return solve_ivp(fun, (0, 1), y0, **FINE).y[-1]

    assert_allclose(run(final, 1.0), np.exp(-1), 1e-7)
