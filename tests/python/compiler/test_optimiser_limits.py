"""Rewrites that would be tempting and wrong, and programs too long to compile in one piece."""

import re

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, sample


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


def neighbours(x, w, steps):
    def step(_, y):
        return aj.concat([y[:3], aj.tanh(y[3:] * w[:-3]) + y[:-3] * w[3:] * 0.5])

    return aj.sum(aj.fori_loop(0, steps, step, x) ** 2)


def assert_is_the_gradient_in_w(gradient, x, w, steps):
    direction = sample(*w.shape, seed=2)
    slope = aj.jit(lambda w: aj.jvp(lambda w: neighbours(x, w, steps), (w,), (direction,))[1])(w)
    assert_close(aj.sum(gradient * direction), slope, 1e-9)


@pytest.mark.parametrize("threads", [2, 3])
def test_adds_at_neighbouring_places_share_threads_without_copies(threads):
    def gradient(x, w):
        return aj.grad(neighbours, 1)(x, w, 3)

    x, w = sample(200_000), sample(200_000, seed=1)
    compiled = aj.jit(gradient, threads=threads)
    text = compiled.optimised_ir(x, w)
    assert re.search(r"for 2 \(.*\n(.*\n){1,9}.*threaded", text)
    assert not re.search(r"\[(2|4|8|16), 200000\] = alloc", text)
    assert_is_the_gradient_in_w(compiled(x, w), x, w, 3)
    assert_close(compiled(x, w), aj.jit(gradient, threads=1)(x, w), 0)


def test_a_long_stencil_adds_to_each_array_at_one_offset_and_copies_its_state_once():
    x, w = sample(1000), sample(1000, seed=1)
    compiled = aj.jit(lambda x, w: aj.grad(neighbours, 1)(x, w, 9))
    text = compiled.optimised_ir(x, w)
    forward, reverse = re.findall(r"^  for 9 .*?^  }", text, re.MULTILINE | re.DOTALL)
    assert (
        len({to for to in re.findall(r"acc_add (%\d+)", reverse) if f"{to}:" not in reverse}) == 2
    )
    assert (
        len(re.findall(r"{\n *(%\d+): f64 = index .*\n *store %\d+, \1, .*\n    }", forward)) == 1
    )
    assert_is_the_gradient_in_w(compiled(x, w), x, w, 9)


@pytest.mark.parametrize("batch", [1, 5])
def test_the_rows_of_a_batch_of_any_size_can_go_to_threads(batch):
    def f(x, scale):
        return aj.sum(aj.tanh(x * scale) ** 2)

    x, scale = sample(batch, 700, 256), sample(256, seed=1)
    compiled = aj.jit(aj.grad(f, (0, 1)), dynamic_axes={0: (0, 1)})
    assert re.search(r"^ {6,}for .*threaded", compiled.optimised_ir(x, scale), re.MULTILINE)
    slopes = 2 * np.tanh(x * scale) / np.cosh(x * scale) ** 2
    assert_close(compiled(x, scale), (slopes * scale, (slopes * x).sum((0, 1))), 1e-10)


def test_a_product_is_not_repeated_for_each_row_of_its_transpose():
    def f(a, b):
        return aj.swapaxes(a @ b, 0, 1)

    a, b = sample(6, 50, 40), sample(6, 40, 30, seed=1)
    assert "[6, 50, 30] = alloc" in aj.jit(f).optimised_ir(a, b)
    assert_close(aj.jit(f)(a, b), np.swapaxes(a @ b, 0, 1))


def test_a_step_writes_over_its_donated_matrices():
    def step(state, x):
        weight, momentum = state
        gradient = aj.grad(lambda w: aj.sum(aj.tanh(x @ w)))(weight)
        momentum = 0.9 * momentum + gradient
        return weight - 0.1 * momentum, momentum

    x, before = sample(30, 40), (sample(40, 50, seed=1), sample(40, 50, seed=2))
    state = aj.tree.map(aj.asarray, before)
    addresses = {np.asarray(array).ctypes.data for array in state}
    compiled = aj.jit(step, donate_argnums=0)
    assert len(re.findall(r"f64\[40, 50\] = (alloc|result)", compiled.optimised_ir(state, x))) == 1
    after = compiled(state, x)
    assert {np.asarray(array).ctypes.data for array in after} == addresses
    assert_close(after, step(aj.tree.map(aj.asarray, before), x))


def test_a_row_is_not_overwritten_before_its_last_use():
    def f(x):
        y = aj.sin(x)
        sums = aj.cumulative_sum(y, axis=1)
        return aj.vmap(lambda a, b: aj.exp(aj.flip(b) * 0.1)[aj.arange(40) * 7 % 40] * a)(y, sums)

    x = sample(30, 40)
    assert_close(aj.jit(f, donate_argnums=0)(aj.asarray(x)), f(aj.asarray(x)))


def test_nested_solvers_of_small_vectors_take_no_memory_in_their_loops():
    def flight(w):
        def advance(state):
            x, v = state
            force = aj.grad(lambda x: 1 / aj.norm(x - aj.stack([10.0, 10 - w])))(x)
            return x + 0.1 * v, v - 0.1 * force

        start = aj.asarray([0.0, 8.0]), aj.asarray([0.75, -0.1])
        return aj.while_loop(lambda state: state[0][1] > 0, advance, start)[0][0] ** 2

    def descend(slope):
        return aj.jit(lambda w: aj.while_loop(lambda w: slope(w) > 1, lambda w: w - 1e-3, w))

    forward, reverse = (descend(mode(flight)).optimised_ir(0.0) for mode in (aj.jacfwd, aj.grad))
    # Arrays of such a size are on the stack. Only reverse mode's tapes come from the context.
    assert set(re.findall(r"f64\[(.*)\] = alloc", forward + reverse)) <= {"2", "1", "1, 2", "2, 1"}
    assert "tape_open" not in forward
    assert "tape_open" in reverse


@pytest.mark.parametrize("shape", [(20, 7, 3, 3), (700, 3), (19, 5, 7, 7)])
def test_short_axes_of_an_elementwise_op_are_one_loop(shape):
    def f(w, g):
        moment = 0.9 * w + g
        return moment, w - moment * g, aj.sum(moment * moment)

    w, g = sample(*shape), sample(*shape, seed=1)
    assert aj.jit(f).optimised_ir(w, g).count("for ") == 1
    assert_close(aj.jit(f)(w, g), f(w, g), 1e-10)
    assert_close(aj.jit(f, dynamic_axes={0: 0, 1: 0})(w, g), f(w, g), 1e-10)
    assert_close(aj.jit(lambda w: w[:, 1:] * w[:, :-1])(w), w[:, 1:] * w[:, :-1])


@pytest.mark.parametrize("dynamic", [{}, {0: 0}])
def test_rows_that_several_iterations_add_to_are_not_shared_by_threads(dynamic):
    def f(u, w):
        return aj.sum(aj.sin((aj.roll(u, -1, 0) * 0.2 + aj.roll(u, 1, 0) * 0.4) * w))

    u, w = sample(40, 40, 130), sample(40, 130, seed=1)
    compiled = aj.jit(aj.grad(f, (0, 1)), threads=2, dynamic_axes=dynamic)
    text = compiled.optimised_ir(u, w)
    for task in re.findall(r"^( *)for .*threaded.*\n((?:\1 .*\n)*)", text, re.MULTILINE):
        for target in re.findall(r"acc_add (%\d+)", task[1]):
            assert not re.search(rf"{target}: .* = reshape", task[1])
    mixed = np.roll(u, -1, 0) * 0.2 + np.roll(u, 1, 0) * 0.4
    slopes = np.cos(mixed * w)
    of_u = np.roll(slopes * w, 1, 0) * 0.2 + np.roll(slopes * w, -1, 0) * 0.4
    for _ in range(30):
        assert_close(compiled(u, w), (of_u, (slopes * mixed).sum(0)))


def test_sums_down_the_columns_of_images_are_nested():
    x = np.full((16, 256, 256, 16), 0.1, np.float32)
    assert_close(aj.jit(lambda x: aj.mean(x, axis=(0, 1, 2)))(x), np.full(16, 0.1), 1e-6)


def test_threads_within_threads_do_not_add_copies_to_rows_that_are_not_theirs():
    def f(w, x, n):
        def row(i):
            return aj.sum(aj.tabulate(len(x), lambda j: aj.sum(aj.sin(w[i] * x[j]))))

        return aj.sum(aj.tabulate(aj.clip(n, 0, len(w)), row))

    w, x = sample(64, 32), sample(3000, 32, seed=1)
    compiled = aj.jit(aj.grad(f), threads=2)
    assert not re.search(r"f64\[\d+, 64, 32\] = alloc", compiled.optimised_ir(w, x, 60))
    expected = (np.cos(w[:, None] * x) * x).sum(1) * (np.arange(64) < 60)[:, None]
    assert_close(compiled(w, x, 60), expected, 1e-10)


@pytest.mark.parametrize("rows", [2, 3000])
def test_a_few_reads_of_a_large_table_do_not_pay_for_copies_of_its_gradient(rows):
    table, ids = sample(1100, 64), np.arange(rows * 100).reshape(rows, 100) * 7 % 1100
    gradient = aj.grad(lambda table, ids: aj.sum(aj.sin(table[ids])))
    compiled = aj.jit(gradient, dynamic_axes={1: (0, 1)}, threads=2)
    counts = np.bincount(ids.ravel(), minlength=1100)[:, None]
    assert_close(compiled(table, ids), counts * np.cos(table), 1e-10)
    # The copies are in the branches for long loops, and there are only as many as are used.
    copies = re.findall(
        r"^( *)\S+ buffer f64\[(\S+), 1100, 64\] = alloc", compiled.optimised_ir(table, ids), re.M
    )
    assert copies
    assert all(len(indent) > 2 and count.startswith("%") for indent, count in copies)
