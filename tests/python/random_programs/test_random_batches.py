"""Random per-example programs with shared matrices, under `vmap` and in Jacobians.

The sizes lie on both sides of each choice that batching makes. NumPy runs one example at a time,
and its derivatives are complex steps, which are exact.
"""

import os

import numpy as np
import pytest
import scipy.linalg

import adjoin as aj
from support.checks import run_compiled
from support.ways import assert_near
from support.work import planned_work, traced_work

SEEDS = range(int(os.environ.get("ADJOIN_TEST_SCALE", "1")) * 26)


def scan(xp, step, state, length):
    if xp is aj:
        return aj.scan(step, state, aj.arange(length))
    outputs = []
    for t in range(length):
        state, output = step(state, t)
        outputs.append(output)
    return state, np.stack(outputs)


def solve_lower(xp, a, b):
    return (aj.linalg if xp is aj else scipy.linalg).solve_triangular(a, b, lower=True)


def dominant(xp, w):
    return w + 3 * xp.eye(w.shape[0])


def recurrence(xp, w, v):
    last, states = scan(xp, lambda h, t: (xp.tanh(w @ h + v / (t + 1)),) * 2, v, 6)
    return last + states[2] * xp.sum(states)[None] / 50


def from_a_shared_state(xp, w, v):
    """One state never varies, and the other does only from the second step on."""

    def step(state, _):
        shared, own = xp.sin(w @ state[0]), state[1] @ w + v
        return (shared, own * shared), xp.sum(own)

    (_, last), sums = scan(xp, step, (w[0], w[1]), 5)
    return last + xp.sum(sums) / 50


def implicit_steps(xp, w, v):
    def step(state, _):
        matrix = dominant(xp, w) + xp.diag(state[0])
        return (xp.sin(state[0]), xp.linalg.solve(matrix, state[1] + v)), state[0][0]

    return scan(xp, step, (w[0], v), 5)[0][1]


def own_matrix(xp, w, v):
    """Each example factors and multiplies matrices of its own."""
    own = w + xp.outer(v, v) / len(v)
    return solve_lower(
        xp, xp.tril(dominant(xp, own @ own.T)), xp.linalg.solve(dominant(xp, xp.tanh(own) / 2), v)
    )


def several_rows(xp, w, v):
    rows = xp.stack([v, xp.sin(v), v * v, xp.cos(v), -v])
    return xp.sum(xp.tanh(rows @ w) * (w @ rows.T).T, axis=0) / 5


LAYERS = [
    lambda xp, w, v: xp.tanh(w @ v),
    lambda xp, w, v: xp.sin(v @ w) + v,
    lambda xp, w, v: w.T @ v * (v @ w.T),
    lambda xp, w, v: v / (1 + xp.sum((w @ v) ** 2)),
    lambda xp, w, v: w[:9].T @ xp.tanh(w[:9] @ v),
    lambda xp, w, v: (w * v) @ v / 4,
    lambda xp, w, v: xp.linalg.solve(dominant(xp, w), v),
    lambda xp, w, v: solve_lower(xp, dominant(xp, w), xp.stack([v, v * v], axis=1))[:, 1],
    recurrence,
    from_a_shared_state,
    implicit_steps,
    own_matrix,
    several_rows,
]


class Case:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.layers = [LAYERS[seed % len(LAYERS)], *rng.choice(LAYERS, rng.integers(3))]
        rng.shuffle(self.layers)
        width, count = (
            rng.choice([9, 11, 12, 45, 46, 64, 65, 190]),
            rng.choice([1, 3, 4, 5, 17, 37]),
        )
        self.w = rng.standard_normal((width, width)) / (2 * np.sqrt(width))
        self.x = rng.standard_normal((count, width))
        self.dw, self.dx = (rng.standard_normal(a.shape) for a in (self.w, self.x))

    def one(self, xp, w, v):
        for layer in self.layers:
            v = layer(xp, w, v)
        return v

    def ours(self, w, x):
        return aj.vmap(lambda v: self.one(aj, w, v))(x)

    def expected(self, dw=0, dx=0):
        """The values, and their tangents in that direction."""
        w, x = self.w + 1e-30j * dw, self.x + 1e-30j * dx
        y = np.stack([self.one(np, w, v) for v in x])
        return y.real, y.imag * 1e30


def assert_slope(gradients, directions, expected):
    terms = np.concatenate(
        [np.ravel(np.asarray(g) * d) for g, d in zip(gradients, directions, strict=True)]
    )
    assert terms.sum() == pytest.approx(expected, abs=1e-11 * np.abs(terms).sum())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_has_the_values_and_derivatives_of_its_examples(seed):
    case = Case(seed)
    w, x, dw, dx = case.w, case.x, case.dw, case.dx
    y, dy = case.expected(dw, dx)
    options = {"dynamic_axes": {1: (0,)}} if seed % 5 == 0 else {}
    assert_near(aj.jit(case.ours, **options)(w, x), y, 1e-10)
    assert_near(aj.jit(lambda w, x: aj.jvp(case.ours, (w, x), (dw, dx))[1])(w, x), dy, 1e-10)
    gradient = aj.grad(lambda w, x: aj.sum(case.ours(w, x) ** 2), (0, 1))
    assert_slope(aj.jit(gradient, **options)(w, x), (dw, dx), 2 * np.sum(y * dy))
    if seed % 4 == 0:
        assert_near(run_compiled(case.ours, w, x)[0], y, 1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_derivatives_inside_a_batch_are_those_of_its_examples(seed):
    case = Case(1000 + seed)
    w, x = case.w, case.x
    y, dy = case.expected(case.dw, case.dx)
    gradient = aj.grad(lambda w, v: aj.sum(case.one(aj, w, v) ** 2), (0, 1))
    of_w, of_x = aj.jit(aj.vmap(gradient, in_axes=(None, 0)))(w, x)
    assert_slope((np.sum(np.asarray(of_w), axis=0), of_x), (case.dw, case.dx), 2 * np.sum(y * dy))

    jacobian = (aj.jacfwd, aj.jacrev)[seed // len(LAYERS) % 2](lambda w, v: case.one(aj, w, v), 1)
    assert_near(
        np.asarray(aj.jit(jacobian)(w, x[0])) @ case.dx[0], case.expected(dx=case.dx)[1][0], 1e-10
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_optimising_adds_no_more_than_a_constant_factor_of_work(seed):
    """A plan's multiply-add counts as several ops, with its loads and the edges of its tile."""
    case = Case(2000 + seed)
    jacobian = (aj.jacfwd, aj.jacrev)[seed % 2](lambda w, x: case.one(aj, w, x[0]), 1)
    gradient = aj.grad(lambda w, x: aj.sum(case.ours(w, x) ** 2), (0, 1))
    for f in (case.ours, gradient, jacobian):
        assert planned_work(f, case.w, case.x) < 12 * traced_work(f, case.w, case.x)
