"""Rolls, paddings and flips in loops: right at every edge, with affine reads and no copies."""

import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import sample
from support.ways import assert_near, compiled, with_dynamic_axes, with_no_runtime
from support.work import planned_work


def padded(mode, width):
    def read(xp, u):
        p = xp.pad(u, width, mode=mode)
        return p[2 * width :, width:-width] + 2 * p[width:-width, : -2 * width]

    return read


READS = {
    "roll": lambda xp, u: xp.roll(u, 1, 0) + 2 * xp.roll(u, -3, 1),
    "roll_both": lambda xp, u: xp.roll(u, (2, -1), (0, 1)) - u,
    "flip": lambda _, u: u[::-1, ::-1] + 2 * u[:, ::-1],
    "modulo": lambda xp, u: u[:, (xp.arange(u.shape[1]) + 5) % u.shape[1]],
    "table": lambda _, u: u[:, np.roll(np.arange(u.shape[1]), 2)],
    "clipped": lambda xp, u: u[:, xp.clip(xp.arange(u.shape[1]) - 2, 0, u.shape[1] - 1)],
    "mirrored": lambda xp, u: u[:, abs(xp.arange(u.shape[1]) - 3)],
    **{
        f"{mode}_{width}": padded(mode, width)
        for mode in ("constant", "edge", "wrap", "reflect", "symmetric")
        for width in (1, 3)
    },
}


def evolve(read, steps):
    return lambda u: aj.fori_loop(0, steps, lambda _, u: 0.5 * u + 0.1 * read(aj, u), u)


@pytest.mark.parametrize("name", READS)
@pytest.mark.parametrize(("shape", "steps"), [((5, 6), 5), ((19, 14), 6), ((13, 80), 7)])
def test_values_and_gradients_are_numpys(name, shape, steps):
    def reference(u):
        for _ in range(steps):
            u = 0.5 * u + 0.1 * READS[name](np, u)
        return u

    u, weights, direction = (sample(*shape, seed=seed) for seed in range(3))
    f = evolve(READS[name], steps)
    assert_near(compiled(f, u), reference(u))
    gradient = compiled(aj.grad(lambda u: aj.sum(f(u) * weights)), u)
    # The function is linear, so this is the definition of its transpose.
    assert_near(np.sum(gradient * direction), np.sum(reference(direction) * weights), 1e-10)


@pytest.mark.parametrize("name", READS)
def test_the_interior_is_read_in_runs_and_the_state_is_not_copied(name):
    u = np.zeros((64, 128))
    for f in (evolve(READS[name], 50), aj.grad(lambda u: aj.sum(evolve(READS[name], 50)(u) ** 2))):
        plan = aj.jit(f).optimised_ir(u)
        assert "apart" in plan or name.startswith("constant")
        assert not re.search(r"check_index|acc_add|= rem ", plan)


def leapfrog(u, steps):
    def step(_, state):
        before, now = state
        return now, 2 * now - before + 0.1 * (aj.roll(now, 1) - aj.roll(now, -1))

    return aj.fori_loop(0, steps, step, (0.5 * u, u))[0]


@pytest.mark.parametrize("way", [compiled, with_dynamic_axes, with_no_runtime])
@pytest.mark.parametrize("steps", [0, 1, 2, 3, 4, 5, 11])
def test_three_buffers_go_round(way, steps):
    u = sample(300)
    before, now = 0.5 * u, u
    for _ in range(steps):
        before, now = now, 2 * now - before + 0.1 * (np.roll(now, 1) - np.roll(now, -1))
    assert_near(way(leapfrog, u, np.int64(steps)), before)


def test_buffers_of_two_types_go_round_in_a_while_loop():
    def step(state):
        k, a, b, counts = state
        return k + 1, b[::-1], a + aj.roll(counts, 1), aj.roll(counts, 2) + 1

    def run(loop, a):
        return loop(lambda state: state[0] < 7, step, (0, a, 2 * a, aj.arange(400, dtype=aj.int32)))

    def in_python(goes_on, body, state):
        while goes_on(state):
            state = body(state)
        return state

    a = aj.asarray(sample(400))
    for got, expected in zip(
        compiled(lambda a: run(aj.while_loop, a), a), run(in_python, a), strict=True
    ):
        assert_near(got, expected)


RESHAPED = {
    "patches": lambda xp, x: xp.tanh(
        xp.transpose(x.reshape(4, 3, 4, 6, 10), (0, 3, 1, 4, 2)).reshape(24, 120)
    ),
    "pooled": lambda xp, x: xp.sum(xp.sin(x).reshape(12, 6, 4, 10), axis=2),
    "merged": lambda xp, x: xp.sin(x).reshape(72, 40).T * 2,
    "regrouped": lambda xp, x: xp.sum(xp.sin(x).reshape(9, 8, 5, 8), axis=1),
    "repeated": lambda xp, x: xp.repeat(xp.repeat(x, 2, axis=1), 3, axis=2) ** 2,
}


@pytest.mark.parametrize("name", RESHAPED)
def test_loops_fuse_across_reshapes(name):
    x = sample(12, 6, 40)

    def f(x):
        return RESHAPED[name](aj, x)

    assert_near(compiled(f, x), RESHAPED[name](np, x))
    gradient = aj.grad(lambda x: aj.sum(f(x) ** 2))
    step = 1e-6 * sample(12, 6, 40, seed=1)
    change = np.sum(RESHAPED[name](np, x + step) ** 2 - RESHAPED[name](np, x - step) ** 2) / 2
    assert_near(np.sum(compiled(gradient, x) * step), change, 1e-6)
    if name != "repeated":
        assert "alloc" not in aj.jit(f).optimised_ir(x)


def test_the_gradient_of_a_transposition_is_one_sweep():
    x = np.zeros((200, 300))
    assert planned_work(aj.grad(lambda x: aj.sum(x.T**2)), x) < 5 * x.size
