"""Derivatives of models that switch at a time that depends on the state or on a parameter."""

import numpy as np
import pytest

import adjoin as aj
from adjoin.integrate import solve_ivp
from support.odes import each_family, each_method, event
from support.ways import assert_near, each_mode, each_of_all_ways, each_pair_of_modes

FINE = {"rtol": 1e-9, "atol": 1e-11}


def final(fun, y0=0.0, method="RK45", end=2, **options):
    return lambda k: solve_ivp(fun, (0, end), y0, method, args=(k,), **options).y[..., -1]


def slows_down(t, y, k):
    """From 0, y(2) = 2 - 1 / (2 k)."""
    return aj.where(y < 1, k, 0.5)


@each_method
@each_mode
def test_a_switch_on_the_state(method, d):
    assert_near(d(final(slows_down, method=method, **FINE))(1.0), 0.5, 1e-6)


@each_method
def test_default_tolerances(method):
    assert_near(aj.grad(final(slows_down, method=method))(1.25), 0.32, 1e-2)


@each_of_all_ways
def test_every_way(way):
    def total(k):
        return aj.sum(final(slows_down, aj.zeros_like(k), **FINE)(k))

    k = np.array([0.25, 1.0, 2.0])
    assert_near(way(aj.grad(total), k), [2, 0.5, 0.125], 1e-6)


@pytest.mark.parametrize("options", [{"checkpoint": True}, {"jump_times": [0.5, 1.5]}])
def test_with_other_options(options):
    assert_near(aj.jit(aj.grad(final(slows_down, **FINE, **options)))(1.0), 0.5, 1e-6)


def test_in_single_precision_and_backwards():
    slope = aj.grad(final(lambda t, y, k: -slows_down(t, y, k), np.float32(0), end=-2, rtol=1e-5))
    assert_near(slope(np.float32(1.25)), 0.32, 1e-3)


def test_samples_on_both_sides():
    def samples(k):
        times = [0.5, 0.999, 1.001, 2]
        return solve_ivp(slows_down, (0, 2), 0.0, t_eval=times, args=(k,), **FINE).y

    assert_near(aj.jacfwd(samples)(1.0), [0.5, 0.999, 0.5, 0.5], 1e-6)


def in_a_loop(t, y, k):
    return aj.fori_loop(0, 2, lambda i, total: total + slows_down(t, y, k) / 2, 0.0)


def in_a_branch(t, y, k):
    return aj.cond(t < 3, lambda: slows_down(t, y, k), lambda: 0.0)


SPELLINGS = {
    "cond": lambda t, y, k: aj.cond(y < 1, lambda: k, lambda: 0.5),
    "product": lambda t, y, k: (y < 1) * k + (y >= 1) * 0.5,
    "sign": lambda t, y, k: (k + 0.5) / 2 + aj.sign(1 - y) * (k - 0.5) / 2,
    "copysign": lambda t, y, k: (k + 0.5) / 2 + aj.copysign(1.0, 1 - y) * (k - 0.5) / 2,
    "floor": lambda t, y, k: k + aj.floor(y) * (0.5 - k),
    "remainder": lambda t, y, k: k + (y - y % 1) * (0.5 - k),
    "table": lambda t, y, k: aj.stack([k, k, 0.5, 0.5])[aj.clip(aj.astype(2 * y, aj.int64), 0, 3)],
    "argmax": lambda t, y, k: aj.stack([k, 0.5])[aj.argmax(aj.stack([1.0, y]))],
    "time": lambda t, y, k: aj.where(t < 1 / k, k, 0.5),
    "call": aj.function(slows_down),
    "jit": aj.jit(slows_down),
    "loop": in_a_loop,
    "branch": in_a_branch,
}


@pytest.mark.parametrize("fun", SPELLINGS.values(), ids=SPELLINGS)
def test_each_spelling(fun):
    assert_near(aj.jit(aj.grad(final(fun, **FINE)))(1.25), 0.32, 1e-6)


def test_a_parameter_that_only_moves_the_switch():
    fills = final(lambda t, y, level: aj.where(y < level, 1.0, 0.0), **FINE)
    assert_near(aj.grad(fills)(0.7), 1, 1e-7)


@each_family
@each_pair_of_modes
def test_second_derivatives(method, second):
    def grows_then_decays(t, y, p):
        return aj.where(y[0] < p[1], aj.stack([p[0] * y[0], y[1]]), aj.stack([1.0, -2 * y[1]]))

    def exact(p):
        when = aj.log(p[1]) / p[0]
        return aj.stack([p[1] + 2 - when, aj.exp(3 * when - 4)])

    p = np.array([0.8, 2.0])
    solved = final(grows_then_decays, [1, 1], method, **FINE)
    assert_near(aj.jit(second(solved))(p), aj.hessian(exact)(p), 1e-5)


def test_many_switches_of_a_relay():
    # With the force -a sign(x), a quarter of a period from rest at 1 takes sqrt(2 / a).
    def exact(a):
        return -1 + a * (9 - 6 * aj.sqrt(2 / a)) ** 2 / 2

    solved = final(lambda t, y, a: [y[1], -a * aj.sign(y[0])], [1, 0], end=9, **FINE)
    assert_near(aj.jacrev(solved)(1.0)[0], aj.grad(exact)(1.0), 1e-5)


@each_family
def test_a_long_state_whose_elements_switch_in_turn(method):
    k = np.linspace(0.6, 2, 20)
    slopes = aj.jit(aj.jacfwd(final(slows_down, np.zeros(20), method, **FINE)))(k)
    assert_near(slopes, np.diag(0.5 / k**2), 1e-6)


def test_elements_that_switch_together():
    assert_near(aj.jacfwd(final(slows_down, np.zeros(3), **FINE))(1.0), np.full(3, 0.5), 1e-6)


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize(("level", "slope"), [(0.5, -0.32), (1, -0.64), (1.5, -0.64)])
def test_an_event_before_at_and_after_the_switch(terminal, level, slope):
    def reaches(t, y, k):
        return y - level

    reaches.terminal = terminal

    def when(k):
        return solve_ivp(slows_down, (0, 2), 0.0, events=reaches, args=(k,), **FINE).t_events[0][0]

    assert_near(aj.jit(aj.grad(when))(1.25), slope, 1e-6)


@pytest.mark.parametrize(
    "at_least_one",
    [
        lambda y: aj.maximum(y, 1),
        lambda y: aj.clip(y, 1, 99),
        lambda y: (y + 1 + abs(y - 1)) / 2,
        lambda y: aj.where(y < 1, 1, y),
    ],
)
def test_kinks_that_are_passed_together(at_least_one):
    k = np.ones(3)
    solved = final(lambda t, y, k: k * at_least_one(y), np.zeros(3), **FINE)
    assert_near(aj.jacrev(solved)(k), 2 * np.e * np.eye(3), 1e-5)


def test_a_root_that_is_guarded_by_a_comparison():
    def drains(t, y, k):
        return aj.where(y[0] > 0, aj.stack([-k, aj.sqrt(y[0])]), aj.stack([-k, 0]))

    assert_near(aj.jacrev(final(drains, [1, 0], **FINE))(1.0), [-2, -2 / 3], 1e-4)


def test_tables_of_the_time_and_of_the_state():
    def fun(t, y, k):
        scale = aj.stack([k, 2 * k])[aj.searchsorted(aj.asarray([1.0]), t)]
        return scale * aj.interp(y, aj.asarray([0.0, 1, 99]), aj.asarray([1.0, 1, 99]))

    assert_near(aj.grad(final(fun, **FINE))(0.8), 3 * np.exp(1.4), 1e-5)


def test_stop_gradient_holds_a_switch_fixed():
    solved = final(lambda t, y, k: slows_down(t, aj.stop_gradient(y), k), **FINE)
    assert_near(aj.grad(solved)(1.25), 0.8, 1e-6)


def in_a_while(t, y, k):
    def step(state):
        return state[0] + 1, slows_down(t, y, k)

    return aj.while_loop(lambda state: state[0] < 1, step, (0, 0.0))[1]


@aj.custom_vjp
def clipped(x):
    return x


clipped.defvjp(lambda x: (x, None), lambda _, g: (aj.clip(g, -9, 9),))


def in_a_table(t, y, k):
    return aj.stack([k, k, 0.5, 0.5])[aj.searchsorted(aj.asarray([0.3, 1, 9]), y)]


REFUSED = {
    "search": (final(in_a_table), 1.0),
    "at once": (final(slows_down, np.zeros(2)), np.ones(2)),
    "mass": (final(slows_down, [0.0], "Radau", mass=[1.0]), 1.0),
    "while": (final(in_a_while), 1.0),
    "no forward mode": (final(lambda t, y, k: slows_down(t, clipped(y), k)), 1.0),
}


@pytest.mark.parametrize(("solved", "k"), REFUSED.values(), ids=REFUSED)
def test_a_switch_with_no_derivative_is_an_error(solved, k):
    assert_near(solved(k), np.full(solved(k).shape, 1.5), 2e-2)
    with pytest.raises(ValueError, match=r"switches.py:\d+: .* t = (1|0.99).*terminal event"):
        aj.jacrev(solved)(k)


def test_a_terminal_event_ends_the_solve_before_it_slides():
    def when(k):
        def fun(t, y):
            return aj.where(y < 1, k, -0.1)

        full = event(lambda t, y: y - 1, terminal=True)
        return solve_ivp(fun, (0, 2), 0.0, events=full, **FINE).t[-1]

    assert_near(aj.grad(when)(1.25), -0.64, 1e-6)


@each_method
@pytest.mark.parametrize("back", [-0.1, -1, -7])
def test_sliding_along_a_switch_is_a_failure(method, back):
    def solved(k):
        def fun(t, y):
            return aj.where(y < 1, k, back)

        solution = solve_ivp(fun, (0, 2), 0.0, method, throw=False, max_steps=100_000)
        return solution.y[-1], solution.status

    slope, status = aj.jit(aj.grad(solved, has_aux=True))(1.0)
    assert status < 0
    assert np.isnan(slope)
