"""What a loop saves for its reverse, and that its forward run is not repeated."""

import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, with_dynamic_axes


def stock(x):
    return aj.scan(lambda s, d: (aj.where(s < 0, 0.5 * s, 0.9 * s) + d, None), 0.1, x)[0]


def rectified(x):
    def step(i, s):
        return aj.where(aj.roll(s, 1) > 0, 0.7 * s, -0.6 * s) + x

    return aj.sum(aj.fori_loop(0, 50, step, x))


def until(x):
    def step(state):
        i, u, v = state
        return i + 1, 0.5 * u + 0.3 * aj.sin(u - v) + x[i], 0.4 * v - u / 3

    return aj.while_loop(lambda state: state[0] < len(x), step, (0, 0.1, 0.2))[1]


def gradient_plan(f, x):
    return aj.jit(aj.grad(f)).optimised_ir(x)


@pytest.mark.parametrize("f", [stock, rectified, until])
def test_the_gradient_is_that_of_forward_mode(f):
    x = sample(300)
    assert_near(aj.jit(aj.grad(f))(x), aj.jacfwd(f)(x))


@pytest.mark.parametrize("f", [stock, rectified])
def test_it_is_so_with_sizes_that_come_at_run_time(f):
    x = sample(300)
    assert_near(with_dynamic_axes(aj.grad(f), x), aj.jacfwd(f)(x))


def test_a_side_taken_is_saved_in_place_of_the_state():
    assert re.findall(r"buffer (\w+)\[300\] = alloc", gradient_plan(stock, sample(300))) == ["bool"]


def test_one_combination_is_saved_in_place_of_two_states():
    assert len(re.findall(r"tape f64 = tape_open", gradient_plan(until, sample(300)))) == 1


def test_a_replay_that_reads_saved_decisions_is_merged_with_the_run_that_made_them():
    def one(x):
        x = x - aj.mean(x)
        return aj.scan(lambda s, d: (aj.where(s < d, aj.erf(s), 0.9 * s) + d, None), 0.1, x)[0]

    def loss(x):
        return aj.sum(aj.vmap(one)(x) ** 2)

    x = sample(8, 21)
    assert gradient_plan(loss, x).count("= erf") == 1
    assert_near(aj.jit(aj.grad(loss))(x), aj.jacfwd(loss)(x))
    assert np.any(np.asarray(aj.grad(loss)(x)) != 0)
