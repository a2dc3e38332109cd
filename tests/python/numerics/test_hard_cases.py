"""Programs of kinds that other differentiators have got wrong, eager and compiled."""

import math

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, source

MODES = [aj.jacfwd, aj.jacrev]
each_mode = pytest.mark.parametrize("d", MODES)


def orders(d, f, count):
    """The function that gives `f` and its first derivatives."""
    functions = [f]
    for _ in range(count):
        functions.append(d(functions[-1]))
    return lambda *args: [function(*args) for function in functions]


def lse(*terms):
    return aj.logsumexp(aj.stack(terms))


@each_mode
def test_untaken_branch(run, d):
    assert run(orders(d, lambda x: aj.where(x > 0, aj.sqrt(x), 3 * x), 2), -2.0) == [-6, 3, 0]
    assert run(d(lambda x: aj.sqrt(aj.maximum(0, x**2 - 9))), 1.0) == 0
    assert run(d(d(lambda x, taken: aj.where(taken, aj.sin(x), 0) ** 2)), 0.0, True) == 2


@each_mode
@pytest.mark.parametrize("norm", [aj.norm, aj.linalg.norm, aj.linalg.vector_norm])
def test_norm_at_zero(run, d, norm):
    assert_close(run(d(lambda v: norm(v) ** 2), np.zeros(2)), [0, 0])


@each_mode
def test_powers_at_zero(run, d):
    polynomial = orders(d, lambda x, c, e: aj.sum(c * x**e), 4)
    for exponents in (np.arange(4), np.arange(4.0)):
        assert run(polynomial, 0.0, np.array([5.0, 4, 3, 2]), exponents) == [5, 4, 6, 12, 0]
    assert run(d(lambda b, a: a**b), 2.0, 0.0) == 0


@each_mode
@pytest.mark.parametrize("combine", [lse, aj.logaddexp])
def test_minus_infinity(run, d, combine):
    def f(a, b):
        return combine(combine(a - aj.inf, a - aj.inf), b)

    assert_close((run(f, 0.5, 1.5), run(d(f, (0, 1)), 0.5, 1.5)), (1.5, (0, 1)))


@each_mode
def test_ties(run, d):
    assert_close(run(d(aj.max), np.array([4.0, 1, 4, 4])), [1 / 3, 0, 1 / 3, 1 / 3])
    assert run(d(lambda x: aj.maximum(x, x)), 2.0) == 1
    for combine in (lse, aj.logaddexp):
        assert_close(run(d(combine, (0, 1)), 2.0, 2.0), (0.5, 0.5))


@each_mode
def test_repeated_reads_and_writes(run, d):
    read = d(lambda x, at: x[at] @ np.array([1.0, 10, 100, 1000]))
    assert_close(run(read, np.ones(3), np.array([2, 0, 2, 2])), [10, 0, 1101])

    def scattered(u):
        return aj.zeros(2).at[[1, 1]].set(u)[1] ** 2

    def one_by_one(u):
        return aj.zeros(2).at[1].set(u[0]).at[1].set(u[1])[1] ** 2

    for write in (scattered, one_by_one):
        assert_close(run(orders(d, write, 1), np.array([3.0, 5.0])), [25, [0, 10]])


@each_mode
@pytest.mark.parametrize("inner", MODES)
def test_nested_closures(run, d, inner):
    assert run(d(lambda x: x * inner(lambda y: x * y**2 + x)(x)), 2.0) == 24


@each_mode
def test_nested_solver(run, d):
    def minimiser(a):
        slope = aj.grad(lambda y: aj.exp(y) - a * y)
        return aj.while_loop(
            lambda y: abs(slope(y)) > 1e-14, lambda y: y - slope(y) / aj.grad(slope)(y), 0.0
        )

    assert_close(run(orders(d, minimiser, 2), 2.0), [math.log(2), 0.5, -0.25], 1e-8)


def test_variance(run):
    x = np.array([30000, 30001, 30002, 30005], np.float32)
    normalised = run(lambda x: (x - x.mean()) / aj.sqrt(x.var() + 1e-5), x)
    assert normalised.dtype == aj.float32
    assert_close(normalised, [-1.069043, -0.534522, 0, 1.603565], 1e-6)


def test_empty_arrays(run):
    assert_close(run(aj.matmul, np.ones((2, 0)), np.ones((0, 3))), np.zeros((2, 3)))
    assert (run(aj.sum, np.ones(0)), run(aj.prod, np.ones(0))) == (0, 1)
    with pytest.raises(ValueError, match="empty"):
        run(aj.max, np.ones(0))


@each_mode
def test_constant_loop_state(run, d):
    grow = orders(d, lambda x: aj.while_loop(lambda r: r < 20, lambda r: r * x, 1), 3)
    assert run(grow, 3.0) == [27, 27, 18, 6]


@pytest.mark.parametrize("wrap", [lambda f: f, aj.jit])
def test_frozen_loader(wrap):
    read = source(*range(1, 11))
    total = wrap(lambda: aj.fori_loop(0, 4, lambda _, sum: sum + read(), 0))
    difference = wrap(lambda: read() - read())
    assert [total(), total(), difference()] == [10, 26, -1]


@pytest.mark.parametrize("wrap", [lambda f: f, aj.jit])
def test_folded_randomness(wrap):
    generator = aj.random.Generator(0)
    difference = wrap(lambda: generator.uniform() - generator.uniform())
    assert len({0, difference().item(), difference().item()}) == 3


def test_replayed_effect(run):
    read = source(2, 5, 11)
    assert run(aj.value_and_grad(aj.checkpoint(lambda w: (w * read()) ** 2)), 3.0) == (36, 24)
    assert read() == 5


def test_replayed_dropout(run):
    generator = aj.random.Generator(1)
    dropout = aj.checkpoint(lambda x: aj.where(generator.bernoulli(0.5, x.shape), 2 * x, 0))

    def total(x):
        output = dropout(x)
        return output.sum(), output

    gradient, output = run(aj.grad(total, has_aux=True), np.ones(64))
    assert_close(gradient, output)
    assert set(output.tolist()) == {0, 2}


def test_wrong_cache_hit():
    divide = aj.jit(lambda x, c: x / c, static_argnums=1)
    assert [divide(1.0, 0.0), divide(1.0, -0.0)] == [math.inf, -math.inf]
    scale = aj.jit(lambda x, t: x * t[0], static_argnums=1)
    assert scale(np.int32(3), (2,)).dtype == aj.int32
    assert aj.isdtype(scale(np.int32(3), (2.0,)).dtype, "real floating")


def test_unsafe_rewrites(run):
    f32 = np.float32
    assert run(lambda x, big: (x + big) - big, f32(3), f32(1e8)) == 0
    assert run(lambda x: (x + 1e8) - 1e8, f32(3)) == 0
    assert run(lambda x: aj.log(aj.exp(x)), f32(95)) == math.inf
    assert aj.isnan(run(lambda x: aj.exp(x) / aj.exp(x), f32(95)))


def test_contraction(run):
    assert run(lambda x, y: x * x - y * y, np.float32(0.1), np.float32(0.1)) == 0


def test_integer_division(run):
    assert run(divmod, aj.int32(-(2**31)), aj.int32(-1)) == (-(2**31), 0)
    with pytest.raises(aj.ValueError, match="zero"):
        run(aj.floor_divide, np.int32(7), np.int32(0))


@each_mode
def test_singular_matrix(run, d):
    assert_close(run(d(aj.linalg.det), np.array([[2.0, 3], [4, 6]])), [[6, -4], [-3, 2]])
    expected = np.zeros((4, 4))
    expected[3, 0] = -6
    assert_close(run(d(aj.linalg.det), np.diag([1.0, 2, 3], 1)), expected)


def test_pad_then_pool(run):
    pooled = run(lambda x: aj.pad(x, 1).reshape(-1, 2).max(axis=1), np.array([-3.0, -1, -2, -4]))
    assert_close(pooled, [0, -1, 0])
