"""Rewrites that would be tempting and wrong, and programs too long to compile in one piece."""

import numpy as np
import pytest

import adjoin as aj


def count_up(step):
    return aj.while_loop(lambda t: t < 1, lambda t: t + step, 0.0)


def test_a_loop_that_may_not_end_stays_behind_the_check_that_guards_it():
    def in_branches(x, holds):
        step = aj.cond(holds, lambda: aj.sum(aj.sin(x)), lambda: 1.0)
        aj.debug.check(step > 0, "no progress")
        return aj.cond(holds, lambda: count_up(step), lambda: 0.0)

    def in_a_loop(x, _):
        def body(_, total):
            aj.debug.check(x[0] > 0, "no progress")
            return total * count_up(x[0])

        return aj.fori_loop(0, 10, body, 1.0)

    for f in (in_branches, in_a_loop):
        with pytest.raises(ValueError, match="no progress"):
            aj.jit(f)(np.zeros(100), True)


def test_a_rule_may_take_the_derivative_of_a_call(run):
    f = aj.checkpoint(lambda x: x * x)
    g = aj.custom_jvp(lambda x: aj.sin(f(x)))
    g.defjvp(lambda primals, tangents: aj.jvp(lambda x: aj.sin(f(x)), primals, tangents))
    assert float(run(aj.grad(g), 0.3)) == pytest.approx(0.6 * np.cos(0.09))


def test_a_clipping_rule_sees_each_use(run):
    clipped = aj.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (x, None), lambda _, cotangent: (aj.clip(cotangent, -1, 1),))
    named = aj.function(lambda x: clipped(x))  # noqa: PLW0108
    looped = aj.grad(lambda x: aj.fori_loop(0, 10, lambda _, y: y + 0.8 * clipped(x), 0.0))
    assert float(run(looped, 1.0)) == pytest.approx(8)
    assert float(run(aj.grad(lambda x: 0.8 * named(x) + 0.9 * named(x)), 1.0)) == pytest.approx(1.7)


def test_a_determinant_survives_partial_products_that_do_not(run):
    for pivots in (np.logspace(2, -2, 100, dtype="f"), np.logspace(-2, 2, 100, dtype="f")):
        value, gradient = run(aj.value_and_grad(aj.linalg.det), np.diag(pivots))
        np.testing.assert_allclose(value, 1, rtol=1e-4)
        np.testing.assert_allclose(np.diag(gradient) * pivots, 1, rtol=1e-4)
    assert float(run(aj.linalg.det, np.diag([1e200, -1e200, 1e-300]))) == pytest.approx(-1e100)


def test_ties_in_a_scattered_maximum_share_the_derivative(run):
    def f(x, u):
        return aj.sum(x.at[np.array([0, 0, 0, 1, 1])].max(u))

    by_x, by_u = run(aj.grad(f, (0, 1)), np.array([0.0, 2, 5]), np.array([1.0, 1, 1, 2, 0]))
    np.testing.assert_allclose(by_x, [0, 1 / 2, 1])
    np.testing.assert_allclose(by_u, [1 / 3, 1 / 3, 1 / 3, 1 / 2, 0])


def test_huge_and_infinite_values_survive_interp_and_median(run):
    table = np.array([1, 2, np.inf])
    np.testing.assert_equal(
        np.asarray(run(aj.interp, np.array([0, 1, 1.75, 2]), np.arange(3.0), table)),
        [1, 2, np.inf, np.inf],
    )
    assert run(aj.median, np.array([1e308, 1.5e308, 1.7e308])) == 1.5e308


def long_program(xp, x, place):
    y = x[:3]
    for k in range(150):
        y = xp.stack([xp.sin(y[1]) + x[place], y[2] * x[k % 7], y[0] / 2])
    return xp.sum(y)


@pytest.mark.parametrize("batch", [None, 9])
def test_a_block_that_is_cut_into_segments(batch):
    x = np.linspace(0.1, 0.9, 7)
    f = aj.value_and_grad(aj.partial(long_program, aj))
    compiled = aj.jit(aj.vmap(f, (0, None)) if batch else f)
    given = np.tile(x, (batch, 1)) if batch else x
    value, gradient = compiled(given, 5)
    slopes = [long_program(np, x + 1e-30j * step, 5).imag * 1e30 for step in np.eye(7)]
    np.testing.assert_allclose(value, long_program(np, x, 5), rtol=1e-12)
    np.testing.assert_allclose(
        gradient, np.broadcast_to(slopes, given.shape), rtol=1e-9, atol=1e-14
    )
    with pytest.raises(IndexError):
        compiled(given, 7)


@pytest.mark.parametrize("shape", [(37, 5, 3), (300, 20, 12), (1000, 7, 2)])
def test_each_lane_finds_its_own_nearest_and_shares_ties(shape):
    count, choices, size = shape
    numbers = np.random.default_rng(count)
    points, centres = numbers.random((count, size)), numbers.random((choices, size))
    centres[1] = centres[0]
    weights = numbers.random(count)

    def cost(at, rows, scales):
        return aj.sum(
            aj.vmap(lambda row, w: w * aj.min(aj.sum((at - row) ** 2, axis=1)))(rows, scales)
        )

    gaps = centres - points[:, None]
    distances = np.sum(gaps**2, axis=2)
    wins = distances == distances.min(axis=1, keepdims=True)
    shares = weights[:, None] * wins / wins.sum(axis=1, keepdims=True)
    expected = np.sum(2 * gaps * shares[:, :, None], axis=0)
    np.testing.assert_allclose(
        aj.jit(aj.grad(cost))(centres, points, weights), expected, atol=1e-11
    )
