"""Results at every step, and at any time between."""

import numpy as np
import pytest
import scipy.integrate

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import RATES, TIGHT, each_family, each_method, event, lotka_volterra
from support.ways import assert_near, each_mode, each_way


@pytest.mark.parametrize("method", ["RK23", "RK45"])
@pytest.mark.parametrize("end", [4, -1])
def test_steps_and_dense_output_are_scipys(method, end):
    ours, theirs = (
        solve(lotka_volterra, (0, end), [1, 1], method, dense_output=True, args=(RATES,))
        for solve in (solve_ivp, scipy.integrate.solve_ivp)
    )
    times = np.linspace(0, 1.01 * end, 50)
    assert_near(ours.t, theirs.t, 1e-9)
    assert_near(ours.y, theirs.y, 1e-9)
    assert_near(ours.sol.ts, theirs.sol.ts, 1e-9)
    assert_near(ours.sol(times), theirs.sol(times), 1e-9)
    assert_near(ours.sol(end / 3), theirs.sol(end / 3), 1e-9)


@each_method
def test_every_step_outside_a_transform_and_the_ends_within(method):
    def solve(y0):
        return solve_ivp(lambda t, y: -y, (0, 3), y0, method, rtol=1e-6, atol=1e-9)

    eager, compiled = solve(np.ones(20)), aj.jit(solve)(np.ones(20))
    assert eager.sol is None
    assert len(eager.t) > 4
    assert_near(eager.y, np.tile(np.exp(-np.asarray(eager.t)), (20, 1)), 1e-5)
    assert_near(compiled.y, np.asarray(eager.y)[:, [0, -1]])


@each_method
def test_dense_output_of_a_tree_from_compiled_code(method):
    def solve(rate):
        def fun(t, y):
            return {"a": -rate * y["a"], "z": 1j * y["z"]}

        y0 = {"a": aj.ones((3, 7)), "z": 1 + 0j}
        return solve_ivp(fun, (0, 2), y0, method, dense_output=True, rtol=1e-8, atol=1e-10)

    times = np.array([1.7, 0, 0.4, 2])
    solution = aj.jit(solve)(0.5)
    assert len(solution.t) > 3
    assert_near(solution.sol(times)["a"], np.tile(np.exp(-times / 2), (3, 7, 1)), 1e-6)
    np.testing.assert_allclose(solution.sol(times)["z"], np.exp(1j * times), 1e-6)


@each_family
@each_mode
@each_way
def test_derivatives_of_dense_output(method, d, way):
    def value(x):
        rate, time = x
        solution = solve_ivp(lambda t, y: -rate * y, (0, 2), 1, method, dense_output=True, **TIGHT)
        return solution.sol(time)

    assert_near(way(d(value), np.array([0.5, 1.2])), np.exp(-0.6) * np.array([-1.2, -0.5]), 1e-6)


def test_jumps_and_a_terminal_event():
    options = {"jump_times": [0, 1], "jump": lambda k, t, y: y + 10, "dense_output": True}
    reaches = event(lambda t, y: y - 22, terminal=True)
    solution = solve_ivp(lambda t, y: 1, (0, 9), 0, events=reaches, **options)
    assert_near(solution.sol(np.array([0, 0.5, 1, 1.5])), [0, 10.5, 11, 21.5])
    assert_near(solution.sol(solution.t), solution.y)
    assert_near([solution.t[-1], solution.y[-1]], [2, 22])


def test_a_failure_ends_in_nan():
    solution = solve_ivp(lambda t, y: y * y, (0, 2), 1, dense_output=True, throw=False)
    assert np.isfinite(solution.y[:-1]).all()
    assert np.isnan(solution.y[-1])
    assert np.isnan(solution.sol(1.5))
    stuck = solve_ivp(lambda t, y: aj.log(y), (0, 2), -1, dense_output=True, throw=False)
    assert_near(stuck.t, [0, 0])
    assert np.isnan(stuck.sol(1))


def test_what_dense_output_refuses():
    with pytest.raises(ValueError, match="dense_output keeps every step"):
        solve_ivp(lambda t, y: -y, (0, 1), 1, dense_output=True, checkpoint=True)
    with pytest.raises(aj.ShapeError, match="a time or a vector of times"):
        solve_ivp(lambda t, y: -y, (0, 1), 1, dense_output=True).sol(np.ones((2, 2)))
