"""When `fixed_point`, and the iteration for its derivative, take themselves to be done."""

import numpy as np
import pytest

import adjoin as aj
from support.checks import assert_close, fails, sample

both_modes = pytest.mark.parametrize("run", [lambda f: f, aj.jit], ids=["eager", "jit"])
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def assert_near(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=0)


def affine(rate, offset, guess=None, **options):
    start = aj.zeros_like(offset) if guess is None else aj.full_like(offset, guess)
    return aj.fixed_point(lambda x: rate * x + offset, start, **options)


@both_modes
@both_types
@pytest.mark.parametrize("guess", [0, 1])
def test_a_small_fixed_point(run, dtype, guess):
    def f(offset):
        return affine(0.9, offset, guess)

    offsets, tolerance = np.array([1e-6, 1e-25, 1e6], dtype), max(30 * np.finfo(dtype).eps, 1e-13)
    assert_near(run(aj.value_and_grad(f))(offsets[0]), (1e-5, 10), tolerance)
    assert_near(run(aj.vmap(f))(offsets), 10 * offsets, tolerance)
    assert_near(run(aj.vmap(aj.jacfwd(f)))(offsets), 10, tolerance)


@both_modes
@pytest.mark.parametrize("rate", [0.9, -0.9, -0.99])
@pytest.mark.parametrize("join", [tuple, aj.stack], ids=["leaves", "elements"])
def test_a_large_unknown_does_not_excuse_a_small_one(run, rate, join):
    def f(big):
        return aj.fixed_point(lambda x: join([big, rate * x[1] + 1]), join([0 * big, 0 * big]))[1]

    assert_near(run(f)(np.float32(1e6)), 1 / (1 - rate), 2e-5)


@both_modes
@pytest.mark.parametrize("big", [np.float32(1e5), np.float32(1e12), np.float64(1e15)])
def test_an_oscillation_is_not_the_noise_of_a_large_element(run, big):
    def f(rate):
        def step(x):
            return aj.stack([0 * x[0] + big, 1 - rate * x[2], rate * x[1] + x[0] / big - 1])

        return aj.fixed_point(step, np.zeros(3, big.dtype))[1:]

    rates = np.array([0.95, 0.97, 0.99], big.dtype)
    expected = np.stack([np.ones(3), rates], 1) / (1 + rates[:, None] ** 2)
    tolerance = 1e-4 if big.dtype == np.float32 else 1e-11
    assert_near(run(f)(rates[0]), expected[0], tolerance)
    assert_near(run(aj.vmap(f))(rates), expected, tolerance)


@pytest.mark.parametrize("join", [tuple, aj.stack], ids=["leaves", "elements"])
@pytest.mark.parametrize(
    "cycle",
    [
        lambda y: 3.2 * y * (1 - y),
        lambda y: 4 * y * (1 - y),
        lambda y: 1 - y,
        lambda y: -2 * aj.tanh(y),
    ],
    ids=["logistic", "chaotic", "neutral", "attracting"],
)
def test_a_cycle_beside_a_large_unknown_is_an_error(join, cycle):
    solve = aj.jit(
        lambda big: aj.fixed_point(
            lambda x: join([big, cycle(x[1])]), join([0 * big, 0 * big + 0.3])
        )
    )
    for big in np.array([1e3, 1e4, 1e9], np.float32):
        with pytest.raises(aj.ValueError, match="did not converge"):
            solve(big)


@both_modes
@both_types
def test_a_map_may_divide_by_an_unknown_that_tends_to_zero(run, dtype):
    def roots(a):
        return aj.fixed_point(lambda x: (x + a / x) / 2, aj.ones_like(a))

    def median(points):
        def step(y):
            weights = 1 / aj.linalg.vector_norm(points - y, axis=1)
            return weights @ points / weights.sum()

        return aj.fixed_point(step, points.mean(0))

    assert_close(run(roots)(np.array([0, 4], dtype)), [0, 2])
    line = np.array([0, 0, 0, 1, 2], dtype)
    assert abs(run(median)(line[:, None])[0]) < 1e-15
    assert_close(run(median)(np.stack([line, np.ones_like(line)], 1)), [0, 1])


@pytest.mark.parametrize(
    "step",
    [
        lambda x: (aj.round(x) - 1) * x / x,
        lambda x: aj.where(x > 0.5, 1e-200, 1 / (x * x)),
        lambda x: aj.where(x > 1e-3, x / 2, np.nan),
    ],
    ids=["countdown", "jump", "not negligible"],
)
def test_other_ways_to_a_nan_are_an_error(step):
    with pytest.raises(aj.ValueError, match="infinity or a NaN"):
        aj.fixed_point(step, 5.0)
    with pytest.raises(aj.ValueError, match="infinity or a NaN"):
        aj.fixed_point(lambda x: aj.stack([x[0], 1e-30 * step(1e30 * x[1])]), np.array([1, 5e-30]))


def test_pagerank_on_a_million_pages():
    n, rng = 10**6, np.random.default_rng(0)
    links = rng.integers(0, n, (2, n))

    def step(rank, add_at):
        return 0.15 / n + 0.425 * (add_at(links[0], rank) + add_at(links[1], rank))

    def ranks(start):
        return aj.fixed_point(lambda x: step(x, lambda i, v: (0 * v).at[i].add(v)), start)

    found = np.asarray(aj.jit(ranks)(np.full(n, 1 / n, np.float32)), float)
    expected = found
    for _ in range(20):
        expected = step(expected, lambda i, v: np.bincount(i, v, n))
    assert_near(found, expected, 1e-5)


@both_types
@pytest.mark.parametrize("size", [(), (200,)], ids=["dense", "iterated"])
def test_slow_contraction(dtype, size):
    def f(offset):
        return affine(dtype(0.999), offset)

    offset = np.full(size, 1e-3, dtype)
    slope, tolerance = 1 / (1 - float(dtype(0.999))), 1000 * np.finfo(dtype).eps
    value, tangent = aj.jit(lambda b: aj.jvp(f, (b,), (aj.ones_like(b),)))(offset)
    assert_near(value, slope * offset, tolerance)
    assert_near(tangent, slope, tolerance)
    assert_near(aj.jit(aj.grad(lambda b: f(b).sum()))(offset), slope, tolerance)


def test_a_derivative_is_judged_element_by_element():
    rates, weights = np.linspace(0, 0.95, 200), np.logspace(0, -60, 200)
    gradient = aj.jit(aj.grad(lambda b: aj.sum(affine(rates, b) * weights)))(np.ones(200))
    assert_near(gradient, weights / (1 - rates), 1e-13)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-6])
@pytest.mark.parametrize("guess", [0, 1])
def test_a_tolerance_bounds_the_error_and_not_the_step(tolerance, guess):
    offsets = np.array([1e-12, 1e-3])
    found = aj.jit(lambda b: affine(0.999, b, guess, tolerance=tolerance))(offsets)
    assert_near(found, 1000 * offsets, tolerance)
    assert tolerance < 1e-3 or abs(found[0] / 1e-9 - 1) > 1e-9, "it did not stop early"


@both_types
@pytest.mark.parametrize("rate", [0.5, -0.9, 0.99])
@pytest.mark.parametrize("max_steps", [None, 5000])
def test_a_fixed_point_at_zero(dtype, rate, max_steps):
    offsets = np.array([0, 1], dtype)
    solve = aj.jit(lambda b: affine(rate, b, 1, max_steps=max_steps))
    assert abs(solve(offsets[0])) < 1e-20
    assert abs(solve(offsets)[0]) < 1e-20


def test_newtons_method_at_every_magnitude():
    squares = np.logspace(-200, 200, 21)
    roots = aj.jit(lambda a: aj.fixed_point(lambda x: (x + a / x) / 2, aj.ones_like(a)))(squares)
    assert_near(roots, np.sqrt(squares), 1e-15)


@both_types
@pytest.mark.parametrize("max_steps", [None, 300])
def test_rounding_noise_counts_as_converged(dtype, max_steps):
    n = 300
    mixing = (0.9 * np.linalg.qr(sample(n, n))[0]).astype(dtype)
    solution = np.where(np.arange(n) % 3 == 0, 0, sample(n, seed=1))
    offset = (solution - mixing @ solution).astype(dtype)

    @aj.jit
    def solve(guess):
        def step(state):
            # The second leaf is zero but for the noise of the first.
            x = mixing @ state[0] + offset
            return x, (x - state[0]).sum() / n

        return aj.fixed_point(step, (guess, dtype(0)), max_steps=max_steps)[0]

    cold = solve(np.zeros(n, dtype))
    for found in (cold, solve(cold)):
        assert np.abs(found - solution).max() < 1000 * np.finfo(dtype).eps


@both_types
@pytest.mark.parametrize("size", [1, 1e8])
def test_noise_reaches_a_zero_through_other_zeros(dtype, size):
    n = 40
    mixing = (0.9 * np.linalg.qr(sample(n, n))[0]).astype(dtype)
    solution = size * np.where(np.arange(n) % 3 == 0, 0, sample(n, seed=1))
    offset = (solution - mixing @ solution).astype(dtype)

    def step(x):
        return aj.concat([x[1:6], mixing @ x[5:] + offset])

    found = aj.jit(lambda x: aj.fixed_point(step, x))(np.zeros(n + 5, dtype))
    assert np.abs(found - np.pad(solution, (5, 0))).max() < 100 * np.finfo(dtype).eps * size


@both_types
def test_a_correction_below_the_rounding_of_what_it_corrects(dtype):
    def correction(a, root):
        return aj.fixed_point(lambda d: d - 0.3 * ((root + d) ** 2 - a) / root, 0 * a)

    squares = np.linspace(1.1, 3.9, 40, dtype=dtype)
    found = aj.jit(correction)(squares, np.sqrt(squares))
    assert np.abs(found).max() < 4 * np.finfo(dtype).eps


@both_types
def test_a_markov_chain_may_drift_by_rounding(dtype):
    moves = np.abs(sample(50, 50))
    moves = (moves / moves.sum(0)).astype(dtype)
    found = aj.jit(lambda x: aj.fixed_point(lambda p: moves @ p, x))(np.full(50, 0.02, dtype))
    assert_near(moves @ np.asarray(found), found, 10 * np.finfo(dtype).eps)


def test_the_last_steps_need_not_reach_the_last_digit():
    assert_near(affine(0.5, np.float64(1), max_steps=42), 2, 1e-12)
    assert_near(aj.fixed_point(lambda x: (x + 2 / x) / 2, 1.0, max_steps=6), np.sqrt(2), 1e-15)


@both_types
def test_small_steps_that_lead_nowhere_are_an_error(dtype):
    small, big = dtype(1e-20), dtype(1e6)
    cases = [(-1, small, 0, None), (1, small, 0, None), (0.999, small, 0, 100)]
    for rate, offset, guess, steps in [*cases, (0.9, dtype(1e-6), 1, 100)]:
        with pytest.raises(aj.ValueError, match=f"did not converge in {steps or 1000} steps"):
            affine(rate, offset, guess, max_steps=steps)
    with fails(aj.ValueError, "did not converge"):
        aj.fixed_point(lambda x: (big, 2 - x[1]), (big, 0 * big))


def test_halves_empty_leaves_and_weak_guesses():
    for dtype in (aj.float16, aj.bfloat16):
        assert abs(affine(0.5, dtype(1e-3)).item() / 2e-3 - 1) < 0.02
    x, _ = aj.fixed_point(lambda s: (0.9 * s[0] + np.float32(1e-6), s[1]), (0.0, np.zeros(0)))
    assert x.dtype == aj.float32
    assert_near(x, 1e-5, 1e-5)
    with fails(aj.ShapeError, "give the guess that shape"):
        aj.fixed_point(lambda x: x + np.ones(2), 0.0)
