"""However an update is spelled, a step of a loop costs what it changes, in both directions."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near
from support.work import planned_work


def place(i, s):
    return (7 * i) % len(s)


def one_hot(i, s):
    return (aj.arange(len(s)) == place(i, s)).reshape((-1,) + (1,) * (s.ndim - 1))


def term(i, s, x):
    return aj.sin(s[i] + x[i])


STEPS = {
    "added": lambda i, s, x: s + aj.zeros_like(s).at[place(i, s)].add(term(i, s, x)),
    "added_first": lambda i, s, x: aj.zeros_like(s).at[place(i, s)].set(term(i, s, x)) + s,
    "scaled": lambda i, s, x: (
        s - 0.5 * aj.zeros_like(s).at[i].add(term(i, s, x)).at[place(i, s)].add(x[i])
    ),
    "scattered": lambda i, s, x: (
        s + aj.zeros_like(s).at[aj.stack([i, place(i, s), 0, 1, 2])].add(term(i, s, x))
    ),
    "masked": lambda i, s, x: aj.where(aj.sum(x[i]) > 0, s.at[place(i, s)].set(term(i, s, x)), s),
    "either": lambda i, s, x: aj.where(
        aj.sum(x[i]) > 0, s.at[place(i, s)].set(term(i, s, x)), s.at[i].add(x[i])
    ),
    "compared": lambda i, s, x: aj.where(one_hot(i, s), term(i, s, x), s),
    "beyond": lambda i, s, x: aj.where(one_hot(i, s) & (i % 3 > 0), term(i, s, x), s),
}


def looped(step, wrap=lambda body: body):
    return lambda x: aj.fori_loop(0, len(x), wrap(lambda i, s: step(i, s, x)), aj.cos(x))


def swapped(x):
    def step(i, state):
        a, b = state
        return b.at[place(i, b)].set(aj.sin(a[i] + x[i])), a

    return aj.subtract(*aj.fori_loop(0, len(x), step, (aj.cos(x), x)))


LOOPS = {name: looped(step) for name, step in STEPS.items()} | {
    "swapped": swapped,
    "checkpointed": looped(lambda i, s, x: s.at[place(i, s)].set(term(i, s, x)), aj.checkpoint),
}


def gradient_of(f):
    return aj.grad(lambda x: aj.sum(f(x) ** 2))


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("row", [(), (3,), (8,)])
def test_the_work_is_linear(name, row):
    for f in (LOOPS[name], gradient_of(LOOPS[name])):
        short, long = (planned_work(f, np.zeros((n, *row))) for n in (500, 2000))
        assert long < 4.5 * short


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("shape", [(300,), (50, 3), (40, 8)])
def test_the_results_are_those_of_the_steps(name, shape):
    x, direction = sample(*shape), sample(*shape, seed=1)
    f = aj.jit(LOOPS[name])
    with aj.debug.disable_jit():
        expected = LOOPS[name](aj.asarray(x))
    assert_near(f(x), expected)
    change = aj.sum(f(x + 1e-6 * direction) ** 2 - f(x - 1e-6 * direction) ** 2) / 2e-6
    assert_near(aj.sum(aj.jit(gradient_of(f))(x) * direction), change, 1e-5)


@pytest.mark.parametrize("i", [-1, 0, 199, 200, 2**62])
def test_a_comparison_with_a_place_outside_changes_nothing(i):
    x = sample(200)
    got = aj.jit(lambda x, i: aj.where(aj.arange(200) == i, 7.0, x))(x, np.int64(i))
    assert_near(got, np.where(np.arange(200) == i, 7.0, x))


def test_an_infinite_factor_still_reaches_every_element():
    def f(s, factor):
        return s + factor * aj.zeros_like(s).at[3].set(1.0)

    assert np.isnan(aj.jit(f)(np.ones(200), np.inf)).sum() == 199


def test_a_check_of_a_scatter_does_not_see_the_total_that_it_is_added_to():
    def add(total, change):
        aj.debug.check(change <= 1, "too large")
        return total + change

    def f(total, at):
        return aj.vmap(add)(total, aj.zeros_like(total).at[at].add(1.0))

    at = np.arange(0, 200, 20)
    assert_near(aj.jit(f)(np.full(200, 5.0), at), 5 + (np.arange(200) % 20 == 0))
