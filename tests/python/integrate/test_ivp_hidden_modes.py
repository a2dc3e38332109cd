"""Derivatives that excite modes which the state does not, with the explicit methods."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import EXPLICIT
from support.ways import each_mode

each_explicit_method = pytest.mark.parametrize("method", EXPLICIT)
FINE = {"rtol": 1e-9, "atol": 1e-11}


@each_explicit_method
@each_mode
@pytest.mark.parametrize("sign", [1, -1])
def test_a_coupling_that_starts_at_zero(method, d, sign):
    def final(c):
        def fun(t, y):
            return [-sign * y[0], sign * (c * y[0] - 100 * y[1])]

        return solve_ivp(fun, (0, sign * 5), [1.0, 0], method, **FINE).y[1, -1]

    assert_allclose(d(final)(0.0), np.exp(-5) / 99, 1e-3)


@each_explicit_method
def test_a_source_in_a_rod_of_uniform_heat(method):
    def final(source):
        def fun(t, u):
            return 400 * (aj.roll(u, 1) - 2 * u + aj.roll(u, -1)) - u + source

        return solve_ivp(fun, (0, 1), np.ones(20), method, **FINE).y[0, -1]

    one = np.eye(20)
    a = 400 * (np.roll(one, 1, 0) - 2 * one + np.roll(one, -1, 0)) - one
    expected = np.linalg.solve(a, scipy.linalg.expm(a) - one)[0]
    assert_allclose(aj.jit(aj.grad(final))(np.zeros(20)), expected, 1e-4)


@each_explicit_method
@pytest.mark.parametrize("end", [2, 100])
def test_an_equilibrium(method, end):
    def final(u):
        return solve_ivp(lambda t, y: u - y, (0, end), 0.0, method, **FINE).y[-1]

    assert_allclose(aj.jit(aj.grad(final))(0.0), 1 - np.exp(-end), 1e-6)


@each_explicit_method
@pytest.mark.parametrize("drift", [0, 1])
def test_an_oscillator_at_rest(method, drift):
    def final(x):
        def fun(t, y):
            return [y[1], -900 * y[0], drift]

        return solve_ivp(fun, (0, 1), [x, 0, 0], method, **FINE).y[0, -1]

    assert_allclose(aj.jit(aj.grad(final))(0.0), np.cos(30), atol=1e-5)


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
        return solve_ivp(lambda t, y: u + damped(y), (0, 5), 0.0).y[-1]

    assert_allclose(aj.grad(final)(0.0), 0.01, 1e-6)


def test_a_model_with_no_derivative_still_solves(run):
    def final(y0):
        def fun(t, y):
            return aj.pure_callback(lambda x: -np.asarray(x), y, y)

        return solve_ivp(fun, (0, 1), y0, **FINE).y[-1]

    assert_allclose(run(final, 1.0), np.exp(-1), 1e-7)


def test_the_units_of_a_damped_spring_do_not_decide_its_steps():
    def evaluations(unit):
        def fun(t, y):
            return [unit * y[1], -1e4 / unit * (y[0] - t) - 100 * y[1]]

        return solve_ivp(fun, (0, 10), [1, 0]).nfev.item()

    assert evaluations(1) == pytest.approx(evaluations(100), rel=0.5)
