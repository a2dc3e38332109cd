"""`sparse.Matrix`: its products, and direct solves."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import adjoin as aj
from adjoin import sparse
from support.ways import (
    assert_agrees,
    assert_near,
    each_mode,
    each_of_all_ways,
    each_pair_of_modes,
    each_way,
)

ROWS, COLUMNS = np.array([2, 0, 2, 0, 2, 3]), np.array([1, 2, 1, 0, 0, 2])


def poisson(side):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line).tocsr()


def system(kind):
    a = poisson(4)
    bent = a + scipy.sparse.triu(a, 1) / 2
    indefinite = a - 3.5 * scipy.sparse.eye_array(16)
    kinds = {
        "definite": a,
        "indefinite": indefinite,
        "permuted": bent[::-1],
        "complex": bent + 1j * a,
    }
    return sparse.from_scipy(kinds[kind])


each_kind = pytest.mark.parametrize("kind", ["definite", "indefinite", "permuted", "complex"])


def test_triplets_are_sorted_and_added_as_scipys_are():
    a = sparse.from_triplets(np.arange(1, 7), ROWS, COLUMNS, (4, 3))
    expected = scipy.sparse.csr_array((np.arange(1.0, 7), (ROWS, COLUMNS)), shape=(4, 3))
    assert (a.shape, a.data.tolist()) == ((4, 3), expected.data.tolist())
    assert a.pattern.indptr.tolist() == expected.indptr.tolist()
    assert_near(a.diagonal(), expected.diagonal())
    copies = a.T.T, sparse.from_scipy(expected.tocsc()), pickle.loads(pickle.dumps(a))
    for copy in copies:
        assert aj.tree.structure(copy) == aj.tree.structure(a)
        assert_near(copy.toarray(), expected.toarray())
        assert_near(copy.to_scipy().toarray(), expected.toarray())


@each_of_all_ways
@pytest.mark.parametrize("columns", [(), (2,)])
def test_products_and_their_slopes(way, columns):
    def loss(make):
        def f(values, x, y):
            a = make(values)
            return aj.sum((a @ x) ** 3) + aj.sum(aj.sin(y @ a))

        return aj.value_and_grad(f, (0, 1, 2))

    rng = np.random.default_rng(0)
    args = rng.normal(size=6), rng.normal(size=(3, *columns)), rng.normal(size=(*columns, 4))
    dense = loss(aj.zeros((4, 3)).at[ROWS, COLUMNS].add)
    ours = loss(lambda values: sparse.from_triplets(values, ROWS, COLUMNS, (4, 3)))
    assert_agrees(way(ours, *args), dense(*args))


def test_it_is_a_tree_whose_pattern_is_static():
    slope = aj.jit(aj.grad(lambda a: np.arange(2.0) @ a @ np.ones(2)))
    for rows, expected in ([0, 1], [[0, 0], [0, 1]]), ([1, 0], [[0, 0], [1, 0]]):
        assert (
            slope(sparse.from_triplets([3.0, 4.0], rows, [0, 1], (2, 2))).toarray().tolist()
            == expected
        )


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_a_newton_step_with_a_sparse_jacobian(format):
    def residuals(x):
        return x**3 + aj.roll(x, 1) - 2

    x = np.linspace(1, 2, 9)
    jacobian = sparse.jacobian(residuals, x, format=format)
    step = aj.jit(
        lambda x: sparse.solve(sparse.Matrix(jacobian.pattern, jacobian(x)), residuals(x))
    )
    assert_near(step(x), np.linalg.solve(aj.jacfwd(residuals)(x), residuals(x)))


@each_kind
@each_way
@pytest.mark.parametrize("shape", [(16,), (16, 3)])
def test_solves_and_their_slopes(kind, way, shape):
    def loss(solve):
        return aj.value_and_grad(lambda a, b: aj.sum(aj.real(solve(a, b) ** 2)), (0, 1))

    a, b = system(kind), np.random.default_rng(0).normal(size=shape)
    expected = loss(lambda a, b: aj.linalg.solve(a.toarray(), b))(a, b)
    assert_agrees(way(loss(sparse.solve), a, b), expected, 1e-11)


@each_kind
@each_pair_of_modes
def test_second_derivatives(kind, second):
    a = system(kind)

    def loss(solve):
        def f(p):
            x = solve(
                a.with_data(a.data * p[0] + 0.01 * p[1] * aj.sin(a.data)), p[2] + 1j * np.arange(16)
            )
            return aj.sum(aj.real(x**2))

        return f

    p, dense = np.array([1.1, 0.5, 2.0]), loss(lambda a, b: aj.linalg.solve(a.toarray(), b))
    assert_near(aj.jit(second(loss(sparse.solve)))(p), aj.hessian(dense)(p), 1e-10)


def test_one_pattern_takes_matrices_of_each_kind_in_turn():
    a, b, solve = poisson(30), np.ones(900), aj.jit(sparse.solve)
    for given in (a, a + scipy.sparse.triu(a, 1) / 9, -a, 2 * a, a):
        assert_near(
            solve(sparse.from_scipy(given), b), scipy.sparse.linalg.spsolve(given, b), 1e-10
        )
        assert aj.isnan(sparse.solve(sparse.from_scipy(0 * given), b, throw=False)).all()


@pytest.mark.parametrize("solver", [aj.linalg.cg, aj.linalg.bicgstab, aj.linalg.gmres])
@each_mode
def test_the_iterative_solvers_take_it(solver, d):
    a, b = system("definite"), np.arange(16.0)
    slopes = aj.jit(d(lambda values: solver(a.with_data(values), b, rtol=1e-12)[0]))(a.data)
    assert_near(slopes, d(lambda values: sparse.solve(a.with_data(values), b))(a.data), 1e-9)
    assert_near(solver(poisson(4), b, rtol=1e-12)[0], sparse.solve(a, b), 1e-10)


def test_types_and_empty_matrices():
    single = sparse.from_triplets(np.ones(1, np.float32), [0], [0], (1, 1))
    assert sparse.solve(single, np.ones(1, np.float32)).dtype == aj.float32
    assert sparse.solve(single, np.ones(1)).dtype == aj.float64
    assert (sparse.from_triplets([], [], [], (2, 3)) @ np.ones(3)).tolist() == [0, 0]
    assert sparse.solve(sparse.from_triplets([], [], [], (0, 0)), np.ones(0)).shape == (0,)


def floating_plate():
    """Its rows add up to zero, but rounding leaves the last pivot a little."""
    a = poisson(20) * np.pi
    return a - scipy.sparse.diags_array(a.sum(1))


@pytest.mark.parametrize(
    "a", [np.ones((2, 2)), np.diag([1.0, 0]), np.zeros((2, 2)), floating_plate()]
)
def test_a_singular_matrix(run, a):
    matrix = sparse.from_scipy(scipy.sparse.csr_array(a))
    b = np.arange(1.0, a.shape[0] + 1)
    with pytest.raises(aj.ValueError, match=r"test_sparse_matrices\.py:\d+: .* is singular"):
        run(lambda matrix: sparse.solve(matrix, b), matrix)
    assert aj.isnan(sparse.solve(matrix, b, throw=False)).all()


def springs(stiffnesses, anchor=0):
    """A chain, whose first end is held by a spring of the stiffness `anchor`."""
    stretches = np.diff(np.eye(len(stiffnesses) + 1, dtype=stiffnesses.dtype), axis=0)
    a = stretches.T @ np.diag(stiffnesses) @ stretches
    a[0, 0] += anchor
    return a


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("decades", [0, 8])
@pytest.mark.parametrize("count", [2, 3, 10, 100])
def test_springs_that_float_are_singular_under_any_load(count, decades, dtype):
    rng = np.random.default_rng(0)
    point = np.eye(count + 1)[0]
    for _ in range(40):
        rows, columns = 10 ** rng.uniform(-decades, decades, (2, count + 1))
        a = rows[:, None] * springs((rng.integers(1, 10, count) / 10).astype(dtype)) * columns
        matrix = sparse.from_scipy(scipy.sparse.csr_array(a.astype(dtype)))
        for load in (point, point - point[::-1]):
            assert aj.isnan(sparse.solve(matrix, rows * load, throw=False)).all()


@pytest.mark.parametrize("decades", [0, 3, 10])
def test_networks_are_singular_unless_they_leak(decades):
    rng = np.random.default_rng(0)
    for size in range(20, 60):
        flows = (rng.random((size, size)) < 6 / size) * 10 ** rng.uniform(-2, 2, (size, size))
        flows += np.roll(np.eye(size), 1, 0)
        rows, columns = 10 ** rng.uniform(-decades, decades, (2, size))
        for leak in (0, 1e-3):
            a = rows[:, None] * (np.diag(flows.sum(1) * (1 + leak)) - flows) * columns
            x = sparse.solve(sparse.from_scipy(scipy.sparse.csr_array(a)), rows, throw=False)
            assert aj.isnan(x).all() == (leak == 0)


@pytest.mark.parametrize("decades", [0, 3])
def test_springs_that_are_barely_held_are_regular(decades):
    units = np.logspace(-decades, decades, 11)
    a = units[:, None] * springs(np.ones(10), anchor=1e-9) * units
    x = sparse.solve(sparse.from_scipy(scipy.sparse.csr_array(a)), units * np.eye(11)[-1])
    np.testing.assert_allclose(x * units, 1e9 + np.arange(11), 1e-4)


@pytest.mark.parametrize("a", [poisson(4), scipy.sparse.triu(poisson(4))])
def test_the_units_of_unknowns_do_not_make_a_matrix_singular(a):
    units, x = np.logspace(-40, 40, 16), np.arange(1.0, 17)
    scaled = sparse.from_scipy(a @ scipy.sparse.diags_array(units))
    assert_near(sparse.solve(scaled, a @ x) * units, x)


def test_units_do_not_make_a_matrix_singular():
    units, x = np.logspace(-40, 40, 16), np.arange(1.0, 17)
    a = scipy.sparse.diags_array(units) @ poisson(4)
    assert_near(sparse.solve(sparse.from_scipy(a), a @ x), x)


def test_a_masked_singular_member_adds_nothing():
    a = system("definite")

    def loss(s):
        x = aj.vmap(
            lambda k: sparse.solve(a.with_data(k * s * a.data), np.ones(16), throw=False)[0]
        )
        return aj.nansum(x(np.array([1.0, 0, np.nan])))

    assert_near(aj.jit(aj.grad(loss))(1.0), -loss(1.0))


def test_the_direct_solve_says_that_it_cannot_be_exported():
    with pytest.raises(aj.ValueError, match=r"`sparse\.solve` .* exported code cannot"):
        aj.jit(lambda b: sparse.solve(system("definite"), b)).compile(np.ones(16))


@pytest.mark.parametrize(
    ("action", "kind", "text"),
    [
        (
            lambda a: sparse.from_triplets([1], [2], [0], (2, 2)),
            IndexError,
            r"at \(2, 0\), outside",
        ),
        (lambda a: sparse.from_triplets([1], [2**32], [0], (2, 2)), IndexError, "under 2"),
        (lambda a: sparse.from_triplets([1], [0.5], [0], (2, 2)), TypeError, "vector of integers"),
        (lambda a: sparse.from_triplets([1], [0, 1], [0], (2, 2)), aj.ShapeError, "2 row indices"),
        (lambda a: sparse.from_triplets([1, 2], [0], [0], (2, 2)), aj.ShapeError, "one for each"),
        (lambda a: sparse.from_triplets([], [], [], (2, -1)), aj.ShapeError, "2 by -1"),
        (lambda a: sparse.from_triplets([], [], [], (2,)), aj.ShapeError, "two sizes"),
        (lambda a: sparse.from_scipy(np.eye(2)), TypeError, "SciPy sparse array"),
        (lambda a: a.with_data(np.ones(3)), aj.ShapeError, "one for each"),
        (lambda a: a @ np.ones(2), aj.ShapeError, "must have size 3"),
        (lambda a: a @ np.ones((3, 1, 1)), aj.ShapeError, "use vmap"),
        (lambda a: sparse.solve(a, np.ones(4)), aj.ShapeError, "give a square one"),
        (lambda a: sparse.solve(np.eye(2), np.ones(2)), TypeError, "see from_scipy"),
    ],
)
def test_bad_arguments(action, kind, text):
    with pytest.raises(kind, match=rf"test_sparse_matrices\.py:\d+: .*{text}"):
        action(sparse.from_triplets(np.ones(6), ROWS, COLUMNS, (4, 3)))
