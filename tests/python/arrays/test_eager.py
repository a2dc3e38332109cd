"""Work outside jit: views, code that serves every size, and results that no history changes."""

import gc
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adjoin as aj

# More calls than small work is interpreted for.
MANY = 120


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def address(x):
    return np.asarray(x).__array_interface__["data"][0]


def compilations(capfd, action):
    capfd.readouterr()
    with aj.debug.log_compiles():
        action()
    return capfd.readouterr().err.count("compiling")


def random_view(random, x):
    """One step that both libraries take."""
    kind = random.integers(5) if x.ndim else 4
    if kind == 0:
        order = tuple(random.permutation(x.ndim).tolist())
        return lambda xp, a: xp.transpose(a, order)
    if kind == 1:
        return lambda xp, a: a.reshape(-1) if a.size % 2 or not a.size else a.reshape(2, -1)
    if kind == 4:
        return lambda xp, a: xp.broadcast_to(a, (3, *a.shape))
    key = []
    for size in x.shape[: random.integers(1, x.ndim + 1)]:
        start, stop = (
            None if random.random() < 0.6 else int(random.integers(-12, 12)) for _ in "ab"
        )
        part = slice(start, stop, int(random.choice([1, 1, -1, 2, -3, 7])))
        key.append(int(random.integers(-size, size)) if size and random.random() < 0.2 else part)
    if kind == 3:
        key.insert(random.integers(len(key) + 1), None)
    return lambda xp, a: a[tuple(key)]


@pytest.mark.parametrize("seed", range(60))
def test_chains_of_views_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    theirs = normal(*random.integers(1, 14, random.integers(1, 4)).tolist())
    ours = aj.asarray(theirs)
    for _ in range(4):
        step = random_view(random, theirs)
        ours, theirs = step(aj, ours), np.asarray(step(np, theirs))
        assert ours.shape == theirs.shape
        assert_array_equal(ours * 2, theirs * 2)
        assert_array_equal(aj.multiply(theirs, 2), theirs * 2)
        assert_allclose(aj.sum(ours), theirs.sum(), atol=1e-12)
    assert_array_equal(ours, theirs)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_reshape_of_a_view_compiles_only_where_numpy_copies(order, capfd):
    source = normal(12, 20, 6)
    for step in (1, 2, -1):
        theirs = source[::step].transpose(order)
        ours = aj.permute_dims(aj.asarray(source)[::step], order)
        a, b, c = theirs.shape
        for shape in [(a, -1), (-1, c), (-1,), (2, a // 2, 1, b * c), (a * 2, b // 2, c)]:
            expected = theirs.reshape(shape)
            if np.shares_memory(expected, source):
                assert compilations(capfd, partial(ours.reshape, shape)) == 0
            assert_array_equal(ours.reshape(shape), expected)


def test_a_slice_shares_memory_and_its_copy_does_not():
    x = aj.arange(1000.0)
    assert address(x[100:]) == address(x) + 800
    assert address(x.reshape(10, 100)[2]) == address(x) + 1600
    assert address(x[100:].copy()) != address(x[100:])
    assert address(x[:4]) != address(x)


def test_an_integer_must_fit_a_tuple_of_narrow_arrays():
    narrow = aj.asarray([1, 2], aj.int8)
    assert aj.add((narrow, narrow), 3).tolist() == [[4, 5], [4, 5]]
    with pytest.raises(aj.ValueError, match="300 does not fit"):
        aj.add((narrow, narrow), 300)


def test_a_view_is_dense_to_other_libraries():
    turned = aj.asarray(normal(5, 7)).T[::-1]
    assert np.asarray(turned).flags.c_contiguous
    assert_array_equal(np.from_dlpack(turned), normal(5, 7).T[::-1])


def test_a_slice_of_borrowed_memory_is_a_copy():
    source = normal(40, 40)
    parts = [aj.view(source)[3:], aj.view(source).T, aj.reshape(source, -1), +aj.view(source)]
    expected = [np.array(part) for part in parts]
    source[...] = 0
    for part, before in zip(parts, expected, strict=True):
        assert_array_equal(part, before)


def test_donation_changes_no_other_view():
    step = aj.jit(lambda a: a.at[0].set(-1.0), donate_argnums=0)
    x = aj.arange(1000.0)
    tail, even = x[500:], x[::2]
    assert step(x[500:])[0] == -1
    assert step(x[::2])[0] == -1
    assert step(x)[0] == -1
    assert (tail[0], even[0]) == (500, 0)


def test_a_view_does_not_make_jit_compile_again(capfd):
    f, x = aj.jit(lambda a: a[0] * 2), aj.asarray(normal(6, 6))
    f(x)
    assert compilations(capfd, lambda: assert_array_equal(f(x.T), 2 * normal(6, 6).T[0])) == 0


SIZED = {
    "sum": lambda xp, x, k: xp.sum(x[k:] * 2.5 * k),
    "join": lambda xp, x, k: xp.concatenate([x[:-k], x, x[k:]]),
    "strides": lambda xp, x, k: x[::k] + k,
    "moments": lambda xp, x, k: xp.std(x) + xp.mean(x),
    "product": lambda xp, x, k: x[: 70 * k].reshape(-1, k).T @ x[: 70 * k].reshape(-1, k),
    "update": lambda xp, x, k: xp.roll(xp.cumsum(x), k),
    "sort": lambda xp, x, k: xp.sort(x),
    "unique": lambda xp, x, k: xp.unique(xp.round(x * 1000 * k)),
    "mask": lambda xp, x, k: x[x > 1 / k],
    "range": lambda xp, x, k: xp.linspace(0.5, k, len(x)) + xp.arange(len(x)),
}


@pytest.mark.parametrize("name", SIZED)
def test_a_new_size_or_offset_compiles_nothing(name, capfd):
    def check(size, k):
        x = normal(size)
        assert_allclose(SIZED[name](aj, aj.asarray(x), k), SIZED[name](np, x, k), 1e-9, 1e-11)

    check(5003, 13)
    assert compilations(capfd, lambda: [check(n, k) for n, k in [(7001, 17), (40009, 29)]]) == 0


def test_a_gradient_is_found_again_for_new_data_and_sizes(capfd):
    def check(size, scale):
        x, weights = normal(size), aj.asarray(normal(size) ** 2)
        slope = aj.grad(lambda y: aj.sum(scale * weights * aj.sin(y)))(x)
        assert_allclose(slope, scale * x**2 * np.cos(x), 1e-12)

    check(5000, 0.3)
    assert compilations(capfd, lambda: check(7000, 0.7)) == 0


def test_a_branch_after_a_large_product_keeps_every_derivative():
    b = normal(70, 60) / 10

    def loss(a, is_branching):
        total = aj.sum(aj.tanh(b @ a) ** 2)
        return aj.sqrt(total) if not is_branching or total > 1 else total

    def curvature(a, is_branching):
        return aj.sum(aj.grad(loss)(a, is_branching) ** 2)

    a = normal(60, 50)
    for f in (loss, curvature):
        assert_allclose(
            aj.grad(f)(a, True), aj.jit(aj.grad(f), static_argnums=1)(a, False), 1e-8, 1e-13
        )


SMALL = [
    aj.sum,
    lambda x: aj.sum(x, axis=0) + aj.max(x * 0, axis=0),
    lambda x: x @ x.T,
    lambda x: aj.tanh(x) * aj.exp(x) ** x + x % 0.3,
    lambda x: aj.std(x) + aj.cumsum(x),
    lambda x: aj.nn.layer_norm(x) + aj.nn.softmax(x),
    lambda x: x.at[aj.asarray([0, 1, 0, 0])].add(x[0] / 3),
    lambda x: aj.astype(aj.astype(x * 1000, aj.int64) * 123456789, x.dtype),
    aj.grad(lambda x: aj.sum(aj.sin(x[aj.asarray([0, 0, 2])]) * x[1] * x[0, 0])),
]


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("number", range(len(SMALL)))
def test_compiling_small_work_changes_no_bit(number, dtype, capfd):
    # No other test has this rank, so the first calls are interpreted.
    x = aj.asarray(normal(3, 5, dtype=dtype)).reshape(3, 5, 1, 1, 1, 1)
    x = x.reshape(3, 5) if number == 2 else x
    results = []
    compiled = compilations(capfd, lambda: results.extend(SMALL[number](x) for _ in range(MANY)))
    assert compiled > 0 or number == 2
    assert len({np.asarray(result).tobytes() for result in results}) == 1


def test_small_work_is_compiled_in_the_same_call_in_every_process():
    script = """if 1:
        import sys, adjoin as aj
        x = aj.ones(3)
        for call in range(100):
            print(call, file=sys.stderr)
            x + x, aj.sum(x), x @ x, aj.cumsum(x)
    """
    command, logging = [sys.executable, "-c", script], os.environ | {"ADJOIN_LOG_COMPILES": "1"}
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, env=logging) for _ in range(4)]
    [log] = {run.communicate()[1].decode() for run in runs}
    assert log.count("compiling") >= 4


@pytest.mark.parametrize("size", [5, 5000])
def test_an_error_in_shared_code_names_its_own_line(size):
    x, good, bad = aj.arange(float(size)), aj.zeros(size, aj.int64), aj.arange(size) + 1
    slope = aj.grad(lambda y, at: aj.sum(y[at]))
    for _ in range(MANY):
        assert x[good].shape == slope(x, good).shape
    with pytest.raises(aj.IndexError, match=f"test_eager.py:{sys._getframe().f_lineno + 1}:"):
        x[bad]
    with pytest.raises(aj.IndexError, match=f"test_eager.py:{sys._getframe().f_lineno + 1}:"):
        aj.grad(lambda y, at: aj.sum(y[at]))(x, bad)


def test_numbers_keep_their_meaning_in_remembered_calls():
    narrow, wide = aj.ones(3, aj.int8), aj.ones(3, aj.float32)
    for _ in range(MANY):
        assert (narrow + 100).tolist() == [101] * 3
    with pytest.raises(aj.ValueError, match="does not fit"):
        narrow + 300
    assert [(wide * k).dtype for k in (2, 2.5, True)] == [np.float32] * 3
    assert [aj.signbit(wide * zero)[0].item() for zero in (0.0, -0.0)] == [False, True]
    assert [aj.sum(aj.ones((2, 3)), axis).shape for axis in (0, 1, (0, 1))] == [(3,), (2,), ()]
    assert aj.zeros((2, 2)).at[1, 1].set(1).tolist() == [[0, 0], [0, 1]]


def test_a_remembered_call_keeps_no_array_alive():
    source = normal(1000)
    before = sys.getrefcount(source)
    aj.exp(source[::3]) + aj.cumsum(source)[:334]
    gc.collect()
    assert sys.getrefcount(source) == before


def test_threads_share_the_code():
    def work(size):
        x = aj.arange(float(size))
        return {aj.sum(aj.maximum(x[::-1], x)).item() for _ in range(MANY)}

    sizes = [7, 9, 11, 3001, 4001, 50001]
    with ThreadPoolExecutor(3) as pool:
        totals = list(pool.map(work, sizes))
    assert totals == [{np.maximum(np.arange(n), np.arange(n)[::-1]).sum()} for n in sizes]


def test_a_pandas_column_on_the_left_stays_a_column(oracle):
    column = oracle("pandas").Series([10.0, 20.0, 30.0], index=[7, 3, 5])
    x = aj.asarray([8.0, 25.0, 8.0])
    assert (column - x).to_dict() == {7: 2, 3: -5, 5: 22}
    assert (column * x.astype(aj.float32)).to_dict() == {7: 80, 3: 500, 5: 240}
    assert column[column > x].tolist() == [10, 30]
    assert column[column > aj.asarray(15)].tolist() == [20, 30]
    column -= aj.mean(column)
    column += x
    assert column.to_dict() == {7: -2, 3: 25, 5: 18}


def test_a_pandas_column_is_an_operand_on_either_side(oracle):
    column = oracle("pandas").Series([1.0, 2.0, 4.0], index=[7, 3, 5])
    x = aj.asarray([8.0, 8.0, 8.0])
    for result, expected in [
        (aj.jit(lambda y: column - y)(x), [-7, -6, -4]),
        (x / column, [8, 4, 2]),
        (x / 4 > column, [True, False, False]),
        (x @ column, 56),
        (aj.grad(lambda y: aj.sum(column * y))(x), [1, 2, 4]),
        (aj.jit(lambda y: column**y + y * column)(x), [9, 272, 65568]),
    ]:
        assert isinstance(result, aj.Array)
        assert result.tolist() == expected
