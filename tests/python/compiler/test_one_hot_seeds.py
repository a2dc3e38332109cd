"""A Jacobian does no work for the zeros of its seeds, and gives what a dense seed would."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, each_mode, with_dynamic_axes
from support.work import planned_work

W = sample(40, 40, seed=1) / 6

FUNCTIONS = [
    lambda x: aj.sin(x) * x,
    lambda x: aj.tanh(W @ x),
    lambda x: (x[2:] - x[:-2]) * aj.exp(x[1:-1]),
    lambda x: aj.cumsum(x * x),
    lambda x: x / aj.sum(x * x),
    lambda x: aj.roll(x, 3) * x[::-1],
    lambda x: aj.tanh(aj.outer(x, x) @ W)[:, 5],
    aj.vmap(lambda v: aj.sum(aj.tanh(W @ aj.sin(v * W[0])))),
    lambda x: aj.vmap(lambda v: aj.fori_loop(0, 9, lambda _, s: s + aj.sin(s * v) * x[0], v))(x),
    lambda x: aj.linalg.solve(W + 3 * np.eye(40), aj.sin(x)),
    lambda x: aj.tanh(aj.reshape(x, (2, 20)) @ W[:20]).ravel(),
    aj.grad(lambda x: aj.sum(100 * (x[1:] - x[:-1] ** 2) ** 2)),
]


def by_dense_seeds(f, x):
    column = aj.jit(lambda x, seed: aj.jvp(f, (x,), (seed,))[1])
    return np.stack([column(x, seed) for seed in np.eye(len(x))], axis=-1)


@each_mode
@pytest.mark.parametrize("f", FUNCTIONS)
def test_a_jacobian_equals_its_columns(d, f):
    x = sample(40)
    assert_near(aj.jit(d(f))(x), by_dense_seeds(f, x))


@each_mode
@pytest.mark.parametrize("size", [2, 3, 40])
def test_places_past_the_ends_are_left_out(d, size):
    x = sample(size)
    assert_near(with_dynamic_axes(d(FUNCTIONS[-1]), x), by_dense_seeds(FUNCTIONS[-1], x))


@each_mode
def test_a_derivative_of_a_jacobian(d):
    def loss(x):
        return aj.sum(d(lambda x: aj.tanh(W @ x) * x)(x) ** 2)

    x, direction = sample(40), sample(40, seed=2)
    slope = (aj.jit(loss)(x + 1e-6 * direction) - aj.jit(loss)(x - 1e-6 * direction)) / 2e-6
    assert_near(aj.jit(aj.grad(loss))(x) @ direction, slope, 1e-7)


def test_a_users_one_hot_product_still_meets_infinity_and_keeps_its_zeros_signs():
    x = np.array([np.inf] + [1.0] * 39)
    assert np.isnan(aj.jit(lambda x: aj.eye(40) @ x)(x)[1:]).all()
    assert np.signbit(aj.jit(lambda: -aj.eye(40))()).all()


@pytest.mark.parametrize("width", [8, 64])
def test_the_jacobian_of_independent_residuals_takes_linear_work(width):
    def residuals(w, x):
        return aj.vmap(lambda v: aj.sum(aj.tanh(w @ v)))(x)

    small, large = (
        planned_work(aj.jacrev(residuals), aj.zeros((width, width)), aj.zeros((count, width)))
        for count in (256, 2048)
    )
    assert large < 10 * small
