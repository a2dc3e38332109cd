"""Events, and jumps at known times."""

import numpy as np
import pytest
import scipy.integrate

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import TIGHT, each_family, each_method, each_stiff_method, event
from support.ways import assert_near, each_mode, each_pair_of_modes, each_way


def spring(t, y):
    return [y[1], -y[0]]


def fall(t, y, gravity):
    return [y[1], -gravity]


@each_method
@pytest.mark.parametrize("end", [20, -20])
def test_events_are_scipys(method, end):
    events = [
        lambda t, y: y[1],
        event(lambda t, y: y[0] - 0.5, direction=1),
        event(lambda t, y: y[0], direction=-1, terminal=3),
        event(lambda t, y: y[0] - 2, terminal=True),
    ]
    given = {"t_eval": np.linspace(0, end, 30), "events": events, **TIGHT}
    ours = aj.jit(lambda: solve_ivp(spring, (0, end), [1, 0], method, **given))()
    theirs = scipy.integrate.solve_ivp(spring, (0, end), [1, 0], **given)
    assert (ours.status, ours.success, ours.message) == (1, True, "a terminal event happened")
    assert_near(ours.t, theirs.t)
    assert_near(ours.y, theirs.y, 1e-7)
    for k in range(len(events)):
        assert_near(ours.t_events[k], theirs.t_events[k], 1e-8)
        assert_near(ours.y_events[k], theirs.y_events[k].reshape(-1, 2), 1e-7)


def test_only_events_before_a_terminal_one_in_the_same_step_count():
    events = [
        lambda t, y: y - 0.7,
        event(lambda t, y: y - 0.5, terminal=True),
        lambda t, y: y - 0.2,
    ]
    solution = solve_ivp(lambda t, y: 1, (0, 1), 0, events=events, first_step=1)
    assert [times.tolist() for times in solution.t_events] == [
        [],
        pytest.approx([0.5]),
        pytest.approx([0.2]),
    ]
    assert_near(solution.t, [0, 0.5])
    assert_near(solution.y, [0, 0.5])


def test_a_zero_at_the_end_of_a_step_counts_once():
    steps = {"first_step": 0.25, "max_step": 0.25}
    solution = solve_ivp(lambda t, y: 1, (0, 1), 0, events=lambda t, y: t - 0.5, **steps)
    assert solution.t_events[0].tolist() == [0.5]


@pytest.mark.parametrize("g", [aj.sign, lambda x: x**3, lambda x: aj.expm1(200 * x)])
def test_zeros_of_awkward_functions(g):
    solution = solve_ivp(lambda t, y: 1, (0, 1), 0, events=lambda t, y: g(y - 0.3), first_step=1)
    assert_near(solution.t_events[0], [0.3], 1e-14)


def landing(method, **options):
    def solve(x):
        ground = event(lambda t, y, gravity: y[0] - x[2], terminal=True)
        s = solve_ivp(fall, (0, np.inf), [x[0], 0], method, None, ground, (x[1],), **options)
        return aj.stack([s.t_events[0][0], s.y_events[0][0, 1], s.t[-1], s.y[1, -1]])

    return solve


def exact_landing(x):
    time = aj.sqrt(2 * (x[0] - x[2]) / x[1])
    return aj.stack([time, -x[1] * time] * 2)


DROP = np.array([10.0, 9.8, 1.0])


@each_family
@each_mode
@each_way
def test_slopes_of_an_events_time_and_state(method, d, way):
    assert_near(way(d(landing(method)), DROP), aj.jacfwd(exact_landing)(DROP), 1e-9)


@each_pair_of_modes
@pytest.mark.parametrize("checkpoint", [False, True])
def test_their_second_derivatives(second, checkpoint):
    solve = landing("Tsit5", checkpoint=checkpoint)
    assert_near(aj.jit(second(solve))(DROP), aj.hessian(exact_landing)(DROP), 1e-9)


@each_mode
@pytest.mark.parametrize("size", [2, 20])
def test_slopes_of_events_that_do_not_end_the_solve(d, size):
    def times(w):
        start = aj.ones(size // 2, aj.complex128)

        def zero(t, y):
            return y[0].real

        return (
            solve_ivp(lambda t, y: 1j * w * y, (0, 5), start, events=zero, **TIGHT)
            .t_events[0]
            .sum()
        )

    assert_near(aj.jit(d(times))(2.0), -np.pi * (0.5 + 1.5 + 2.5) / 4, 1e-8)


def test_max_events_gives_a_batch_fixed_sizes():
    def solve(speed):
        events = [lambda t, y: aj.sin(np.pi * y), event(lambda t, y: y - 2.5, terminal=True)]
        return solve_ivp(
            lambda t, y: speed, (0, 1), 0.5, "RK45", [0, 1], events, max_events=3, max_step=0.1
        )

    solution = aj.jit(aj.vmap(solve))(np.array([1.0, 4.0]))
    nan = np.nan
    assert solution.status.tolist() == [0, 1]
    np.testing.assert_allclose(solution.t_events[0], [[0.5, nan, nan], [0.125, 0.375, nan]])
    np.testing.assert_allclose(solution.y_events[1], [[nan], [2.5]])
    np.testing.assert_allclose(solution.y, [[0.5, 1.5], [0.5, nan]])
    first = aj.grad(lambda speed: aj.nansum(solve(speed).t_events[0]))
    assert_near(first(1.0), -0.5)


@each_mode
@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("field", ["t_events", "y_events"])
def test_an_event_that_is_not_reached_has_no_slopes(d, terminal, field):
    def first(rate, level):
        zero = event(lambda t, y: y - level, terminal=terminal)
        solution = solve_ivp(lambda t, y: -rate * y, (0, 0.1), 1.0, events=zero, max_events=1)
        return getattr(solution, field)[0][0]

    assert aj.isnan(d(lambda rate: first(rate, 0.5))(1.0))
    assert aj.isnan(d(lambda level: first(1.0, level))(0.5))


def test_an_event_gives_a_switch_on_the_state_its_slope():
    def final(speed):
        switch = event(lambda t, y: y - 1, terminal=True)
        first = solve_ivp(lambda t, y: speed, (0, 2), 0.0, events=switch)
        return solve_ivp(lambda t, y: 0.5, (first.t[-1], 2), first.y[-1]).y[-1]

    assert_near(aj.grad(final)(1.0), 0.5)


SAMPLES = np.array([0.5, 1.0, 2.5, 4.0])


def dosed(method, **options):
    def solve(x):
        rate, doses, times = x[0], x[1:4], x[4:]
        given = {"jump_times": times, "jump": lambda k, t, y: y + doses[k], **TIGHT, **options}
        return solve_ivp(lambda t, y: -rate * y, (0, 4), 0.5, method, SAMPLES, **given).y

    return solve


def exact_doses(x):
    rate, doses, times = x[0], x[1:4], x[4:]
    since = SAMPLES[:, None] - times
    is_given = (since > 0) & (times >= 0)
    return 0.5 * aj.exp(-rate * SAMPLES) + aj.where(is_given, doses * aj.exp(-rate * since), 0).sum(
        1
    )


@each_family
@each_mode
def test_doses_and_their_slopes(method, d):
    both = aj.jit(lambda x: (dosed(method)(x), d(dosed(method))(x)))
    # Also at the start, together, outside the span, and at the time of a sample, which comes first.
    for times in ([0.2, 1.5, 3], [0, 2, 2], [-1, 2, 7], [0.1, 1, 4]):
        x = np.array([0.8, 1, 2, 3, *times])
        value, slopes = both(x)
        assert_near(value, exact_doses(x), 1e-8)
        assert_near(slopes, aj.jacfwd(exact_doses)(x), 1e-7)


@each_pair_of_modes
def test_second_derivatives_through_doses(second):
    x = np.array([0.8, 1, 2, 3, 0, 1.5, 3])
    assert_near(aj.jit(second(dosed("Tsit5")))(x), aj.hessian(exact_doses)(x), 1e-6)


@each_stiff_method
def test_doses_beside_an_algebraic_equation(method):
    options = {"mass": [1, 0], "jump_times": [0, 1, 1], "jump": lambda k, t, y: y + 1, **TIGHT}
    y = solve_ivp(lambda t, y: [-y[1], y[0] - y[1]], (0, 2), [0, 0], method, [0, 2], **options).y
    assert_near(y[:, -1], [np.exp(-2) + 2 * np.exp(-1)] * 2, 1e-8)


@each_family
@pytest.mark.parametrize("is_on", [lambda t, end: t < end, lambda t, end: t <= end])
@pytest.mark.parametrize("span", [(0, 2), (2, 0)])
def test_a_switch_in_the_model_is_exact_at_any_tolerance(method, is_on, span):
    def infused(end):

        def fun(t, y):
            return aj.where(is_on(t, end), 3.0, 0.0)

        return solve_ivp(fun, span, 0, method, jump_times=aj.stack([end])).y[-1]

    sign = np.sign(span[1] - span[0])
    assert_near(aj.stack(aj.jit(aj.value_and_grad(infused))(0.7)), [sign * 2.1, sign * 3])


def test_a_jump_across_zero_is_no_event():
    options = {"jump_times": [1], "jump": lambda k, t, y: y + 5, "events": lambda t, y: y - 4}
    assert_near(solve_ivp(lambda t, y: -1, (0, 3), 1, **options).t_events[0], [2])
