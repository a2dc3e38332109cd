"""One running total in f32 would be wrong by 1% after a million of these terms."""

import numpy as np
import pytest

import adjoin as aj
from support.ways import assert_near, batched, compiled, each_mode, each_way, eagerly

TENTH = np.float32(0.1)
ELEMENTS = 6_000_011
SUMS = {
    "sum": lambda x: aj.sum(x, axis=0),
    "mean": lambda x: aj.mean(x, axis=0) * x.shape[0],
    "product": lambda x: aj.ones_like(x[:, 0]) @ x,
    "bias": lambda x: aj.grad(lambda b: aj.sum((x + b) ** 2) / 2)(aj.zeros_like(x[0])),
    "rows": lambda x: aj.grad(lambda w: aj.sum(aj.vmap(lambda row: row @ w)(x)))(x[0]),
}
each_way_to_size = pytest.mark.parametrize("dynamic_axes", [None, {0: 0}], ids=["fixed", "dynamic"])


@each_way_to_size
@pytest.mark.parametrize("columns", [1, 3, 8, 40])
@pytest.mark.parametrize("name", SUMS)
def test_a_long_sum_keeps_its_digits(name, columns, dynamic_axes):
    rows = ELEMENTS // columns
    total = aj.jit(SUMS[name], dynamic_axes=dynamic_axes)(np.full((rows, columns), TENTH))
    np.testing.assert_allclose(total, np.full(columns, rows * float(TENTH)), rtol=5e-5)


@each_way_to_size
def test_counts_in_a_few_bins_keep_their_digits(dynamic_axes):
    def weigh(bins):
        return aj.zeros(2, dtype=aj.float32).at[bins].add(TENTH)

    bins = (np.arange(ELEMENTS) % 2).astype(np.int8)
    expected = np.bincount(bins) * float(TENTH)
    np.testing.assert_allclose(aj.jit(weigh, dynamic_axes=dynamic_axes)(bins), expected, rtol=5e-5)


@pytest.mark.parametrize("columns", [3, 8, 40])
@pytest.mark.parametrize("name", SUMS)
def test_each_term_is_added_once_at_any_length(name, columns):
    total = aj.jit(SUMS[name], dynamic_axes={0: 0})
    for rows in (1, 1023, 1024, 1025, 8192, 32_769, 100_003):
        x = np.random.default_rng(rows).integers(0, 4, (rows, columns)).astype(np.float32)
        np.testing.assert_allclose(total(x), x.sum(axis=0, dtype=np.float64), rtol=3e-7)


@each_way
@pytest.mark.parametrize("size", [3, 100_000])
@pytest.mark.parametrize("half", [aj.bfloat16, aj.float16])
def test_halves_added_at_one_index(way, half, size):
    def count(ones, places):
        return aj.zeros(size, dtype=half).at[places].add(ones)[:3]

    assert_near(way(count, aj.ones(4096, dtype=half), np.ones(4096, int)), [0, 4096, 0])


@each_way_to_size
@pytest.mark.parametrize("half", [aj.bfloat16, aj.float32])
def test_a_few_rows_added_to_a_large_table(half, dynamic_axes):
    generator = np.random.default_rng(0)
    places = generator.integers(-50, 50, 5000) * 997
    rows = generator.integers(-1, 2, (5000, 2))
    expected = np.ones((200_000, 2))
    np.add.at(expected, places, rows)

    def scatter(places, rows):
        return aj.ones((200_000, 2), dtype=half).at[places].add(rows)

    actual = aj.jit(scatter, dynamic_axes=dynamic_axes and {0: 0, 1: 0})(
        places, aj.asarray(rows).astype(half)
    )
    assert_near(actual, expected, 0)


@each_way_to_size
@pytest.mark.parametrize("terms, size", [(1_000_000, 100_000), (40_000, 10), (100_000, 10_000_000)])
def test_tenths_added_at_one_of_many_indices(terms, size, dynamic_axes):
    def scatter(places):
        return aj.zeros(size, dtype=aj.float32).at[places].add(TENTH)[7]

    def gather(places):
        return aj.grad(lambda x: aj.sum(x[places] * TENTH))(aj.zeros(size, dtype=aj.float32))[7]

    places = np.full(terms, 7)
    for f in (scatter, gather):
        assert_near(aj.jit(f, dynamic_axes=dynamic_axes)(places), terms * float(TENTH), 5e-5)
        assert_near((batched if dynamic_axes else eagerly)(f, places), terms * float(TENTH), 5e-5)


@each_way
def test_a_long_cumulative_sum(way):
    def last(one):
        return aj.cumsum(aj.full(20_000_000, one))[-1]

    value, slope = way(aj.value_and_grad(last), np.float32(1))
    assert value == slope == 2e7


@each_way
@each_mode
@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("wrap", [lambda f: f, aj.checkpoint], ids=["plain", "checkpoint"])
@pytest.mark.parametrize("in_log_memory", [False, True])
def test_a_half_that_many_steps_share(way, d, shape, wrap, in_log_memory):
    def total(w):
        step = wrap(lambda w, x: x + aj.sum(w))
        start = aj.zeros((), dtype=aj.bfloat16)
        return aj.fori_loop(0, 2000, lambda _, x: step(w, x), start, checkpoint=in_log_memory)

    assert_near(way(d(total), aj.ones(shape, dtype=aj.bfloat16)), np.full(shape, 2000), 0)


@each_mode
@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_half_that_many_calls_share(d, shape):
    part = aj.checkpoint(lambda w, k: aj.sum(w + k))

    @aj.function(result_like=aj.zeros((), dtype=aj.bfloat16))
    def recursive(w, n):
        return aj.cond(n == 1, lambda: aj.sum(w), lambda: aj.sum(w) + recursive(w, n - 1))

    for f in (lambda w: sum(part(w, k) for k in range(600)), lambda w: recursive(w, 600)):
        assert_near(compiled(d(f), aj.ones(shape, dtype=aj.bfloat16)), np.full(shape, 600), 0)


@pytest.mark.parametrize("way", [compiled, batched])
@pytest.mark.parametrize("shape", [(), (3,), (5000,)])
@pytest.mark.parametrize("kind", ["plain", "call", "in_log_memory", "nested"])
def test_an_f32_that_a_million_steps_share(way, shape, kind):
    def last(w, steps):
        def step(_, x):
            return x + TENTH * aj.ravel(w)[-1]

        def thousand(_, x):
            return aj.fori_loop(0, 1000, step, x)

        if kind == "nested":
            return aj.fori_loop(0, 1000, thousand, np.float32(0))
        body = aj.checkpoint(step) if kind == "call" else step
        return aj.fori_loop(0, steps, body, np.float32(0), checkpoint=kind == "in_log_memory")

    slopes = way(aj.grad(last), np.ones(shape, np.float32), 1_000_000)
    assert_near(aj.ravel(slopes)[-1], 1e6 * float(TENTH), 5e-5)


@pytest.mark.parametrize("way", [eagerly, compiled])
@pytest.mark.parametrize("rows", [1, 8])
@pytest.mark.parametrize("flipped", [False, True])
def test_a_product_of_a_million_terms(way, rows, flipped):
    a, b = np.ones((rows, 1_000_003), np.float32), np.full((1_000_003, 8), TENTH)
    a[:, 5000], b[:, 1] = 30_001, 2 * TENTH
    total = way(lambda a, b: a.T @ b.T, a.T.copy(), b.T.copy()) if flipped else way(aj.matmul, a, b)
    assert_near(total, a.astype(float) @ b.astype(float), 1e-4)


@pytest.mark.parametrize("way", [eagerly, compiled])
@pytest.mark.parametrize("images", [(61, 3, 128, 128), (2, 2, 700, 700), (1, 1, 2_000_000)])
def test_a_filter_that_a_million_windows_share(way, images):
    x = np.full(images, TENTH)
    w = np.ones((4, images[1]) + (3,) * (len(images) - 2), np.float32)
    slopes = way(aj.grad(lambda w, x: aj.sum(aj.nn.conv(x, w))), w, x)
    windows = images[0] * np.prod(np.array(images[2:]) - 2)
    assert_near(slopes, np.full(w.shape, windows * float(TENTH)), 3e-4)


@pytest.mark.parametrize(
    ("images", "options"),
    [
        ((23, 2, 40, 50), {"padding": 1}),
        ((2, 2, 401, 300), {"padding": 2, "stride": 2, "dilation": 3}),
        ((1, 4, 50_001), {"padding": 20_000, "groups": 2}),
        ((2, 2, 1, 40_000), {"padding": (0, 5)}),
        ((1, 2, 5, 150, 150), {"padding": 1}),
    ],
)
def test_each_window_counts_once_in_a_long_filter_gradient(images, options):
    rng = np.random.default_rng(0)
    x = rng.integers(-2, 3, images).astype(float)
    taps = [min(size, 3) for size in images[2:]]
    w = rng.integers(-1, 2, (4, 2, *taps)).astype(float)
    slopes = aj.jit(aj.grad(lambda w, x: aj.sum(aj.nn.conv(x, w, **options) ** 2)))
    np.testing.assert_array_equal(slopes(w.astype(np.float32), x.astype(np.float32)), slopes(w, x))


def test_a_long_polynomial_in_halves():
    assert aj.polyval(aj.ones(2000, dtype=aj.bfloat16), 1) == 2000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [5120, 10_001])
def test_a_running_sum_in_lanes_never_goes_down(dtype, length):
    generator = np.random.default_rng(0)
    x = (generator.random(length) ** 30 * (generator.random(length) < 0.3)).astype(dtype)
    sums = np.asarray(aj.jit(aj.cumsum)(x))
    assert np.all(np.diff(sums) >= 0)
    np.testing.assert_allclose(sums, np.cumsum(x, dtype=np.longdouble), 50 * np.finfo(dtype).eps)
    slopes = aj.jit(aj.grad(lambda x: aj.sum(aj.cumsum(x))))(x)
    np.testing.assert_array_equal(slopes, np.arange(length, 0, -1))


def test_a_running_sum_in_lanes_overflows_only_where_one_in_order_does():
    x = np.zeros(6000)
    x[[1023, 1024, 1025, 3000, 4000]] = -1.5e308, 1.5e308, 1.5e308, -1.5e308, np.inf
    np.testing.assert_array_equal(aj.jit(aj.cumsum)(x), np.cumsum(x))
