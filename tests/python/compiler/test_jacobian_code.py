"""What keeps the code of a Jacobian short, and that it changes no result."""

import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close


def long_chain(x):
    """Enough products for their guards to be tried without. No result depends on every input."""
    results = []
    for k in range(6):
        y = aj.where(x[k] > -1, aj.sqrt(x[k]), 3 * x[k])
        for _ in range(30):
            y = y * aj.cos(x[6]) + 0.5 * x[6]
        results.append(y)
    return aj.stack(results)


@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
def test_an_infinite_slope_stays_in_its_own_place(jacobian):
    plain = np.array([1.0, 2, 3, 4, 5, 6, 0.1])
    points = np.stack([plain, [1, 0, 3, -2, 5, -0.5, 0.1], plain + 0.1, plain, plain])
    expected = np.stack([jacobian(long_chain)(point) for point in points])
    assert np.isposinf(expected[1, 1, 1]) and np.isnan(expected[1, 5, 5])
    assert not expected[1, :, :6][~np.eye(6, dtype=bool)].any()
    compiled = aj.jit(jacobian(long_chain))
    assert_close(aj.stack([compiled(point) for point in points]), expected)
    assert_close(aj.jit(aj.vmap(jacobian(long_chain)))(points), expected)


@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
def test_guards_are_left_to_a_second_try(jacobian):
    text = aj.jit(jacobian(long_chain)).optimised_ir(np.ones(7))
    first_try, second_try = re.split(r"= ne %\d+, %\d+\n", text)
    assert first_try.count("guarded_mul") <= 10 < second_try.count("guarded_mul")


def test_equal_slopes_cancel_exactly():
    def f(x):
        y = aj.sin(long_chain(x))
        return y - y

    assert not np.asarray(aj.jit(aj.jacfwd(f))(np.linspace(0.3, 0.9, 7))).any()


@pytest.mark.parametrize("jacobian", [aj.jacfwd, aj.jacrev])
def test_a_factor_that_is_zero_by_construction_has_no_derivative(jacobian):
    def f(x):
        return (0 * x - x * 0) * aj.sqrt(x) + x

    assert "sqrt" not in aj.jit(jacobian(f)).optimised_ir(1.0)
    assert_close(aj.jit(jacobian(f))(0.0), 1.0)
    assert aj.isnan(aj.jit(f)(aj.inf))


def test_a_few_columns_and_the_value_share_one_open_loop():
    def grown(x):
        def step(state):
            return state[0] * aj.exp(x[0] * aj.tanh(state[0])) + x[1], state[1] + 1

        y, steps = aj.while_loop(lambda state: state[0] < 50, step, (x[2], 0))
        return y, (y, steps)

    x = np.array([0.2, 0.1, 1.0])
    both = aj.jit(aj.jacfwd(grown, has_aux=True))
    slopes, (y, steps) = both(x)
    expected, (expected_y, expected_steps) = aj.grad(grown, has_aux=True)(x)
    assert_close(slopes, expected)
    assert_close(y, expected_y)
    assert steps == expected_steps
    assert both.optimised_ir(x).count("= while") == 1
