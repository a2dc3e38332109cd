"""Solves that fail, and arguments that are refused."""

import math
import re

import numpy as np
import pytest

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import each_family, each_method, each_stiff_method, event
from support.ways import assert_near, each_mode


def time_of_failure(why, solve):
    with pytest.raises(aj.ValueError, match=why) as caught:
        solve()
    assert re.search(r"test_ivp_failures\.py:\d+: solve_ivp failed at t = ", str(caught.value))
    return float(re.search(r"t = (\S+):", str(caught.value))[1])


@each_method
def test_a_solution_that_blows_up(run, method):
    def solve(y0):
        return solve_ivp(lambda t, y: y * y, (0, 2), y0, method, rtol=1e-5).y

    assert time_of_failure("too small", lambda: run(solve, 2.0)) == pytest.approx(0.5, rel=1e-4)


@each_method
@pytest.mark.parametrize("when", [-1, 0.75])
def test_nan_from_the_model(method, when):
    solve = aj.jit(lambda: solve_ivp(lambda t, y: aj.sqrt(when - t), (0, 2), 1, method).y)
    assert time_of_failure("NaN or infinite", solve) == pytest.approx(max(when, 0))


@each_family
def test_a_state_that_overflows(method):
    solve = aj.jit(lambda: solve_ivp(lambda t, y: 1e306, (0, 1000), 1e306, method).y)
    assert 0 <= time_of_failure("NaN or infinite", solve) < 180


def test_nan_from_an_event():
    def solve():
        return solve_ivp(lambda t, y: -1, (0, 2), 1, events=lambda t, y: aj.log(y) + 9)

    assert time_of_failure("event function is NaN", solve) > 1


def test_too_many_steps():
    def solve():
        return solve_ivp(lambda t, y: 1, (0, 2), 0, first_step=0.125, max_step=0.125, max_steps=4)

    assert time_of_failure("max_steps", solve) == 0.5
    assert solve_ivp(lambda t, y: 1, (0, 2), 0, first_step=2, max_steps=1).success


def test_too_many_events():
    def solve():

        def zero(t, y):
            return aj.cos(t)

        return solve_ivp(lambda t, y: 1, (0, 9), 0, events=zero, max_events=1, max_step=0.1)

    assert time_of_failure("max_events", solve) == pytest.approx(1.5 * np.pi, abs=0.1)


@each_stiff_method
@pytest.mark.parametrize("size", [2, 20])
def test_a_singular_matrix(method, size):
    mass = np.arange(size)
    solve = aj.jit(
        lambda: solve_ivp(lambda t, y: -mass * y, (1, 2), aj.ones(size), method, mass=mass)
    )
    assert time_of_failure("singular", solve) == 1


def test_an_iteration_that_does_not_converge():
    def solve():
        def fun(t, y):
            return y * y + aj.where(t > 1, 1, -0.25)

        return solve_ivp(fun, (1, 2), [0.5], "Radau", mass=[0])

    assert time_of_failure("does not converge", solve) == pytest.approx(1)


@each_stiff_method
@pytest.mark.parametrize("times", [None, [0, 1e-3, 1]])
def test_a_start_that_breaks_the_algebraic_equations(method, times):
    def solve(second, throw=True):
        problem = (lambda t, y: [-y[0], y[0] - y[1]], (0, 1), [1, second], method, times)
        return solve_ivp(*problem, mass=[1, 0], throw=throw)

    assert time_of_failure("y0 breaks the algebraic equations", lambda: solve(5)) == 0
    assert [solve(second, False).status.item() for second in (5, 1 + 1e-6)] == [-5, 0]


@pytest.mark.parametrize("slope", [-1, 0])
def test_an_infinite_span_whose_event_never_comes(slope):
    def solve():
        never = event(lambda t, y: y + 1, terminal=True)
        return solve_ivp(lambda t, y: slope * y, (0, np.inf), 1, events=never, max_steps=500)

    assert time_of_failure("no terminal event was reached", solve) > 100


@pytest.mark.parametrize(
    ("end", "times"), [(0.1, {}), (0.4, {}), (8, {"t_eval": 0.1}), (8, {"jump_times": 0.1})]
)
def test_times_that_single_precision_cannot_hold(run, end, times):
    def solve(y0, start):
        options = {name: start + np.array([t]) for name, t in times.items()}
        return solve_ivp(lambda t, y: 1, (start, start + end), y0, **options).y[-1]

    with pytest.raises(aj.ValueError, match=r"test_ivp_failures\.py:\d+: .*use f64"):
        run(lambda y0: solve(y0, 2460000.0), np.float32(0))
    expected = times.get("t_eval", end)
    assert_near(solve(np.float64(0), 2460000.0), expected, 1e-6)
    assert_near(solve(np.float32(0), 10.0), expected, 1e-4)


def blowing_up(y0, **options):
    return solve_ivp(lambda t, y: y * y, (0, 1), y0, rtol=1e-8, **options)


@pytest.mark.parametrize("times", [None, [0.1, 1]])
@pytest.mark.parametrize(
    "use",
    [
        lambda solve: lambda y0: solve(y0).y[-1],
        lambda solve: lambda y0: solve(y0).success,
        lambda solve: aj.grad(lambda y0: solve(y0).y[-1]),
        lambda solve: aj.jacfwd(lambda y0: solve(y0).y[-1]),
    ],
)
def test_any_use_of_a_failed_solve_raises(times, use):
    batch = aj.jit(aj.vmap(use(lambda y0: blowing_up(y0, t_eval=times))))
    starts = np.where(np.arange(40) == 33, 4, 0.5)
    assert time_of_failure("too small", lambda: batch(starts)) == pytest.approx(0.25)


def test_a_real_time_call_gives_the_time_too():
    compiled = aj.jit(lambda y0: blowing_up(y0).y).compile(0.0)

    def run():
        return compiled.run([4.0], [np.empty(2)], bytearray(compiled.workspace_bytes()))

    assert time_of_failure("too small", run) == pytest.approx(0.25)


@each_family
@each_mode
def test_one_bad_member_does_not_end_an_ensemble(method, d):
    def solve(y0):
        return blowing_up(y0, method=method, t_eval=[0.1, 1], throw=False, atol=1e-10)

    starts = np.array([0.5, 4, np.nan])
    solution = aj.jit(aj.vmap(solve))(starts)
    assert solution.status.tolist() == [0, -1, -3]
    assert solution.success.tolist() == [True, False, False]
    assert "too small" in solution.message[1]
    nan = np.nan
    np.testing.assert_allclose(solution.y, [[1 / 1.9, 1], [1 / 0.15, nan], [nan, nan]], 1e-6)
    slopes = aj.jit(aj.vmap(d(lambda y0: solve(y0).y)))(starts[:2])
    np.testing.assert_allclose(slopes, [[1 / 0.95**2, 4], [1 / 0.6**2, nan]], 1e-5)


@each_family
def test_a_masked_member_adds_nothing_to_a_gradient(method):
    def loss(rate):
        def solve(y0):

            def fun(t, y):
                return rate * y * y

            return solve_ivp(fun, (0, 1), y0, method, rtol=1e-8, atol=1e-10, throw=False)

        solution = aj.vmap(solve)(np.array([0.5, 4, np.nan]))
        return aj.sum(aj.where(solution.success, solution.y[:, -1], 0))

    assert_near(aj.jit(aj.grad(loss))(1.0), 1, 1e-6)


@pytest.mark.parametrize(
    ("changes", "kind", "text"),
    [
        ({"fun": 1}, TypeError, "needs a function"),
        ({"fun": lambda t, y: y[:1]}, aj.ShapeError, r"shape \[1\] where y0 has \[2\]"),
        ({"fun": lambda t, y: {"y": y}}, TypeError, "differ in structure"),
        ({"fun": lambda t, y: 1j * y}, TypeError, "make y0 complex"),
        ({"y0": []}, aj.ShapeError, "empty y0"),
        ({"t_span": (0, 1, 2)}, ValueError, "must be a pair"),
        ({"t_span": (0, np.nan)}, ValueError, "t_span has a NaN"),
        ({"t_span": (0, np.inf)}, ValueError, "no event is terminal"),
        ({"t_span": (0, -np.inf), "events": lambda t, y: t}, ValueError, "no event is terminal"),
        ({"t_span": (0, [1, 2])}, aj.ShapeError, "give solve_ivp a scalar"),
        ({"method": "BDF"}, ValueError, "use one of 'RK23'"),
        ({"t_eval": [0.5, 0.2]}, ValueError, "out of order"),
        ({"t_eval": [np.nan]}, ValueError, "t_eval has a NaN"),
        ({"t_eval": [0.5, 2]}, ValueError, "outside t_span"),
        ({"t_eval": 0.5}, aj.ShapeError, "give solve_ivp a vector"),
        ({"args": 1.0}, TypeError, r"args=\(value,\)"),
        ({"rtol": -1}, ValueError, "negative or NaN"),
        ({"atol": [1, 2, 3]}, aj.ShapeError, "atol"),
        ({"first_step": 0}, ValueError, "first_step must be positive"),
        ({"max_step": -1}, ValueError, "max_step must be positive"),
        ({"max_steps": 0}, ValueError, "at least one"),
        ({"max_events": -1}, ValueError, "max_events is negative"),
        ({"mass": [1, 1]}, ValueError, "use Radau or Rodas5P"),
        ({"mass": np.eye(3), "method": "Radau"}, aj.ShapeError, "mass"),
        ({"mass": 1, "method": "Radau"}, aj.ShapeError, "matrix or its diagonal"),
        ({"mass": [1j, 1], "method": "Radau"}, TypeError, "make all of y0 complex"),
        ({"jump": lambda k, t, y: y}, ValueError, "no jump_times"),
        ({"jump_times": [0.5, 0.2]}, ValueError, "jump_times has a NaN or is out of order"),
        ({"jump_times": [0.5], "jump": lambda k, t, y: y[0]}, aj.ShapeError, "result of jump"),
        ({"events": lambda t, y: y}, aj.ShapeError, "return a scalar"),
        ({"events": lambda t, y: y[0] > 0}, TypeError, "changes sign"),
        ({"events": event(lambda t, y: t, terminal=-1)}, ValueError, "bool or a count"),
        ({"events": event(lambda t, y: t, terminal=0.5)}, ValueError, "bool or a count"),
    ],
)
def test_bad_arguments(run, changes, kind, text):
    arguments = {"fun": lambda t, y: -y, "t_span": (0, 1), "y0": [1, 2], **changes}
    with pytest.raises(kind, match=rf"test_ivp_failures\.py:\d+: .*{text}"):
        run(lambda: solve_ivp(**arguments).y)


@pytest.mark.parametrize(
    "fun",
    [
        lambda t, y: [y[1], -np.sin(y[0])],
        lambda t, y: [y[1], -math.sin(y[0])],
        lambda t, y: np.array([y[1], -y[0]]),
        lambda t, y: np.stack([y[1], -y[0]]),
    ],
)
def test_numpy_in_a_model_is_named_with_its_remedy(fun):
    with pytest.raises(aj.TraceError, match=r"failures.py:\d+: .*NumPy.*aj.sin.*list or aj.stack"):
        solve_ivp(fun, (0, 1), [1, 0])
