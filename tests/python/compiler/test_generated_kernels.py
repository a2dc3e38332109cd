"""Generated products, factorisations, solves and transpositions, with every kind of edge."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import adjoin as aj
from support.checks import run_compiled, sample
from support.ways import assert_near, compiled, with_dynamic_axes, with_no_runtime

TOLERANCES = {np.float32: 2e-5, np.float64: 1e-12}
each_float = pytest.mark.parametrize("dtype", TOLERANCES)
each_transposition = pytest.mark.parametrize(
    "flips", list(itertools.product([False, True], repeat=2))
)
#: Rows, terms and columns: whole tiles, ragged ones, several parts of the terms and of the columns,
#: a product that threads copy, and a narrow one.
PRODUCTS = [
    (32, 32, 64),
    (53, 37, 45),
    (131, 600, 139),
    (7, 520, 700),
    (20, 3000, 19),
    (400, 200, 5),
]


def plan(f, *args):
    return aj.jit(f).optimised_ir(*args)


@each_float
@pytest.mark.parametrize("sizes", PRODUCTS)
@each_transposition
def test_a_product_with_a_bias(dtype, sizes, flips):
    rows, terms, columns = sizes
    a, b, bias = (sample(*s).astype(dtype) for s in [(rows, terms), (terms, columns), (columns,)])
    given = [
        np.ascontiguousarray(x.T) if flip else x for x, flip in zip((a, b), flips, strict=True)
    ]

    def f(a, b, bias):
        return (a.T if flips[0] else a) @ (b.T if flips[1] else b) + bias

    for way in (compiled, with_no_runtime):
        assert_near(way(f, *given, bias), a.astype(float) @ b + bias, TOLERANCES[dtype])


@each_transposition
def test_a_product_of_any_size_with_no_runtime(flips):
    def f(a, b):
        return (a.T if flips[0] else a) @ (b.T if flips[1] else b)

    code = aj.jit(f, dynamic_axes={0: (0, 1), 1: (0, 1)}).compile(np.ones((2, 2)), np.ones((2, 2)))
    for rows, terms, columns in [*PRODUCTS, (1, 1, 1), (0, 3, 4), (3, 0, 4), (3, 4, 0)]:
        a, b = sample(rows, terms), sample(terms, columns, seed=1)
        given = [
            np.ascontiguousarray(x.T) if flip else x for x, flip in zip((a, b), flips, strict=True)
        ]
        assert_near(run_compiled(code, *given[0].shape, *given[1].shape, *given, sizes=4)[0], a @ b)


@each_float
@pytest.mark.parametrize("sizes", PRODUCTS)
def test_a_product_has_the_same_bits_on_any_number_of_threads(dtype, sizes):
    a, b = sample(*sizes[1::-1]).astype(dtype), sample(*sizes[1:]).astype(dtype)
    results = [aj.jit(lambda a, b: a.T @ b, threads=threads)(a, b) for threads in (1, 3)]
    if "dot_into" not in plan(lambda a, b: a.T @ b, a, b):
        np.testing.assert_array_equal(*results)
    assert_near(*results, TOLERANCES[dtype])


def test_a_factor_that_a_loop_changes_is_packed_at_each_step():
    def step(xp, x, w):
        return w + xp.tanh(x @ w.T) / 50

    x, w = sample(40, 40), sample(40, 40, seed=1)
    ours = compiled(lambda x, w: aj.fori_loop(0, 7, lambda _, w: step(aj, x, w), w), x, w)
    for _ in range(7):
        w = step(np, x, w)
    assert_near(ours, w)


@pytest.mark.parametrize("rows", [4096, 4100, 4099])
def test_a_chain_of_products_and_rows_in_strips(rows):
    def f(xp, x, a, b):
        scores = x @ a.T
        weights = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
        return weights @ b / xp.sum(weights, axis=1, keepdims=True) + xp.sum(scores**2) / 1e6

    args = sample(rows, 24), sample(200, 24, seed=1), sample(200, 20, seed=2)
    assert_near(compiled(lambda *args: f(aj, *args), *args), f(np, *args))
    gradient = aj.grad(lambda *args: aj.sum(f(aj, *args) ** 2), 1)
    assert_near(compiled(gradient, *args), with_dynamic_axes(gradient, *args), 1e-10)


def test_the_scores_of_attention_are_never_whole():
    q = aj.zeros((2048, 64), aj.float32)
    assert "2048, 2048" not in plan(lambda q, k, v: aj.nn.softmax(q @ k.T) @ v, q, q, q)


def definite(count, side, dtype=np.float64):
    a = sample(count, side, side)
    return (a @ a.mT / side + np.eye(side)).astype(dtype)


@each_float
@pytest.mark.parametrize(("count", "side"), [(37, 9), (16, 17), (9, 40), (8, 65), (2, 12)])
@pytest.mark.parametrize("way", [compiled, with_no_runtime])
def test_a_batch_of_factorisations_and_solves(dtype, count, side, way):
    a, b, tolerance = (
        definite(count, side, dtype),
        sample(count, side, 2).astype(dtype),
        TOLERANCES[dtype],
    )
    assert_near(way(aj.linalg.cholesky, a), np.linalg.cholesky(a), tolerance)
    # Each matrix needs other exchanges of rows.
    shuffled = np.stack([np.random.default_rng(k).permutation(m) for k, m in enumerate(a)])
    x = np.linalg.solve(shuffled, b)
    assert_near(way(aj.linalg.solve, shuffled, b), x, tolerance)
    gradient = aj.grad(lambda a, b: aj.sum(aj.linalg.solve(a, b) ** 2) / 2)
    assert_near(way(gradient, shuffled, b), -np.linalg.solve(shuffled.mT, x) @ x.mT, 5 * tolerance)


def test_one_bad_matrix_spoils_no_other_lane():
    a = definite(19, 12)
    a[5, 7, 7] = -1
    factors = np.asarray(compiled(aj.linalg.cholesky, a))
    assert np.isnan(factors[5][np.tril_indices(12)]).all()
    assert_near(np.delete(factors, 5, 0), np.linalg.cholesky(np.delete(a, 5, 0)))
    a[3, 4] = a[3, 9]
    determinants = np.asarray(compiled(aj.linalg.det, a))
    assert abs(determinants[3]) < 1e-10
    assert_near(determinants, np.linalg.det(a))


@pytest.mark.parametrize(
    "last",
    [aj.linalg.cholesky, aj.linalg.eigvalsh, lambda a: aj.linalg.qr(a)[1], aj.checkpoint(aj.tanh)],
)
def test_a_routine_or_a_call_takes_no_lanes_from_a_simulation(last):
    def simulate(q):
        angle = aj.fori_loop(0, 3000, lambda _, x: x + 0.01 * aj.sin(x), q[0])
        return last(aj.outer(q, q) + (2 + angle**2) * aj.eye(10))

    q = sample(43, 10)
    text = plan(aj.vmap(simulate), q)
    assert text.index("lanes=") < text.index("for 3000")
    one = aj.jit(simulate)
    assert_near(compiled(aj.vmap(simulate), q), np.stack([one(row) for row in q]), 1e-10)


@each_float
@pytest.mark.parametrize(("side", "count"), [(50, 70), (33, 9), (128, 4), (19, 300)])
@pytest.mark.parametrize("way", [compiled, with_no_runtime])
def test_many_right_hand_sides(dtype, side, count, way):
    a, b = (
        (definite(1, side, dtype)[0] + np.eye(side, dtype=dtype)) / 2,
        sample(side, count).astype(dtype),
    )
    for lower, trans, unit in [
        (True, 0, False),
        (False, 0, True),
        (True, 1, True),
        (False, 1, False),
    ]:
        options = {"lower": lower, "trans": trans, "unit_diagonal": unit}
        ours = way(lambda a, b, options=options: aj.linalg.solve_triangular(a, b, **options), a, b)
        assert_near(ours, scipy.linalg.solve_triangular(a, b, **options), TOLERANCES[dtype])
    a = a[::-1].copy()
    x = np.linalg.solve(a, b)
    assert_near(way(aj.linalg.solve, a, b), x, TOLERANCES[dtype])
    gradient = aj.grad(lambda a, b: aj.sum(aj.linalg.solve(a, b) ** 2) / 2, 1)
    assert_near(way(gradient, a, b), np.linalg.solve(a.T, x), TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("way", [compiled, with_dynamic_axes])
def test_transpositions_move_each_element(dtype, way):
    for shape, axes in [
        ((256, 144), (1, 0)),
        ((131, 277), (1, 0)),
        ((37, 11, 70), (2, 0, 1)),
        ((3, 5001), (1, 0)),
        ((5001, 6), (1, 0)),
    ]:
        x = (np.random.default_rng(0).integers(0, 100, shape) * (sample(*shape) > 0)).astype(dtype)
        np.testing.assert_array_equal(
            way(lambda x, axes=axes: aj.transpose(x, axes), x), x.transpose(axes)
        )


@each_float
@pytest.mark.parametrize("length", [2, 3, 4, 7, 16, 45, 200])
def test_each_lane_updates_its_own_row_in_place(dtype, length):
    def smooth(row):
        return aj.fori_loop(1, length, lambda i, r: r.at[i].set(r[i] + r[i - 1] / 2), row)

    x = sample(1003, length).astype(dtype)
    powers = np.tril(0.5 ** np.abs(np.subtract.outer(np.arange(length), np.arange(length))))
    assert_near(compiled(aj.vmap(smooth), x), x @ powers.T, TOLERANCES[dtype])
    gradient = aj.grad(lambda x: aj.sum(aj.vmap(smooth)(x) ** 2) / 2)
    assert_near(compiled(gradient, x), x @ powers.T @ powers, TOLERANCES[dtype])
