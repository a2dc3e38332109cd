"""Patterns that are known by hand, colour counts, formats, and what is refused."""

import time

import numpy as np
import pytest
import scipy.sparse

import adjoin as aj
from support.c_programs import run_exported
from support.checks import SANITIZER, assert_close

METHODS = ["colours", "direct"]
N = 40
X = np.random.default_rng(0).uniform(0.5, 1.5, N)
EYE = np.eye(N, dtype=bool)


def band(*offsets, rows=N):
    return sum(np.eye(rows, N, k) for k in offsets) > 0


def blocks(size):
    return np.kron(np.eye(N // size), np.ones((size, size))) > 0


def structure(derivative):
    return derivative.pattern.to_scipy().toarray()


def matrix(derivative, *arguments):
    return derivative.pattern.to_scipy(aj.jit(derivative)(*arguments)).toarray()


def by_rows(f, size):
    return lambda x: aj.vmap(f)(x.reshape(-1, size))


def stencil(x):
    return x[:-2] * x[1:-1] - aj.sin(x[2:])


def chain(x):
    return aj.sum((x[1:] - x[:-1] ** 2) ** 2)


def halve_until_small(row):
    return aj.while_loop(lambda r: r[0] > 0.1, lambda r: aj.roll(r, 1) / 2, row)


def delayed(x):
    return aj.scan(lambda last, now: (now, last * now), 1.0, x)[1]


def updated_in_place(x):
    def step(i, y):
        return aj.cond(x[i] > 1, lambda: y.at[i].set(x[i - 1]), lambda: y)

    return aj.fori_loop(1, N, step, x)


@aj.custom_jvp
def rounded_with_a_neighbours_slope(x):
    return aj.round(x)


rounded_with_a_neighbours_slope.defjvp(
    lambda primals, tangents: (aj.round(primals[0]), aj.pad(tangents[0][1:], (0, 1)))
)


@aj.custom_vjp
def reversed_in_reverse(x):
    return x


reversed_in_reverse.defvjp(lambda x: (x, ()), lambda _, cotangent: (cotangent[::-1],))


@aj.function(result_like=0.0)
def product_to(x, k):
    return aj.cond(k == 0, lambda: x[0], lambda: x[k] * product_to(x, k - 1))


def filtered(x):
    return aj.nn.conv(x.reshape(1, 1, N), aj.asarray([[[1.0, 0.0, 2.0]]], x.dtype))


LOWER = np.tril(np.ones((N, N), bool))
WEIGHTS = 2.0 * band(0, 3)
JACOBIANS = {
    "stencil": (stencil, band(0, 1, 2, rows=N - 2)),
    "reversed": (lambda x: aj.exp(x[::-1]), EYE[::-1]),
    "constant gather": (lambda x: x[np.arange(N) // 2], EYE[np.arange(N) // 2]),
    "computed gather": (lambda x: x[(3 * aj.arange(N)) % N], EYE[3 * np.arange(N) % N]),
    "running sum": (aj.cumulative_sum, LOWER),
    "scan": (delayed, band(0, -1)),
    "where takes both sides": (lambda x: aj.where(x > 9, x[::-1], x), EYE | EYE[::-1]),
    "a condition gives no slope": (lambda x: aj.where(x[::-1] > 1, x, 0) + aj.floor(x[0]), EYE),
    "constant mask": (lambda x: aj.where(aj.arange(N) < 7, x, 0), EYE & (np.arange(N) < 7)),
    "zeros of a matrix": (lambda x: WEIGHTS @ aj.sin(x), band(0, 3)),
    "stop_gradient": (lambda x: x * aj.stop_gradient(aj.sum(x)), EYE),
    "varying index": (by_rows(lambda row: row * row[aj.argmax(row)], 4), blocks(4)),
    "sort": (by_rows(aj.sort, 5), blocks(5)),
    "while": (by_rows(halve_until_small, 4), blocks(4)),
    "solve": (by_rows(lambda r: aj.linalg.solve(aj.outer(r, r) + aj.eye(8), r), 8), blocks(8)),
    "update in a branch": (updated_in_place, band(0, -1)),
    "forward rule": (rounded_with_a_neighbours_slope, band(1)),
    "reverse rule": (reversed_in_reverse, EYE[::-1]),
    "recursion": (lambda x: product_to(x, 5), LOWER[5:6]),
    "constant": (lambda x: aj.ones(3), np.zeros((3, N), bool)),
}


@pytest.mark.parametrize("name", JACOBIANS)
def test_a_jacobians_pattern_is_exact(name):
    f, expected = JACOBIANS[name]
    derivative = aj.sparse.jacobian(f, X)
    np.testing.assert_array_equal(structure(derivative), expected)
    dense = np.asarray(aj.jit(aj.jacfwd(f))(X)).reshape(-1, N)
    np.testing.assert_allclose(matrix(derivative, X), dense, rtol=1e-10, atol=1e-12)


def test_library_dots_and_convolutions_keep_their_zeros():
    product = aj.sparse.jacobian(lambda x: WEIGHTS @ x, np.ones((N, 30)))
    np.testing.assert_array_equal(matrix(product, np.ones((N, 30))), np.kron(WEIGHTS, np.eye(30)))
    assert product.pattern.nnz == 30 * np.count_nonzero(WEIGHTS)
    x = X.astype(np.float32)
    convolution = aj.sparse.jacobian(filtered, x)
    np.testing.assert_array_equal(structure(convolution), band(0, 2, rows=N - 2))
    np.testing.assert_array_equal(
        matrix(convolution, x), np.eye(N - 2, N) + 2 * np.eye(N - 2, N, 2)
    )


def test_the_examples_values_do_not_count():
    def f(x, scale, where):
        return x * scale + x[where]

    derivative = aj.sparse.jacobian(f, np.zeros(3), np.zeros(3), 0)
    assert structure(derivative).all()
    expected = np.diag([1.0, 2, 3]) + np.array([0, 0, 1])
    np.testing.assert_array_equal(matrix(derivative, np.ones(3), np.arange(1.0, 4), 2), expected)


def test_what_compiled_code_may_round_otherwise_is_not_taken_as_known():
    def f(x):
        return x[aj.astype(aj.exp(aj.log(aj.arange(1.0, N))), aj.int64)]

    dense = np.asarray(aj.jit(aj.jacfwd(f))(X))
    np.testing.assert_array_equal(matrix(aj.sparse.jacobian(f, X), X), dense)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("triangle", ["both", "lower", "upper"])
def test_a_hessian_in_each_form(method, form, triangle):
    derivative = aj.sparse.hessian(chain, X, format=form, triangle=triangle, method=method)
    part = {"both": np.asarray, "lower": np.tril, "upper": np.triu}[triangle]
    expected = getattr(scipy.sparse, f"{form}_array")(part(np.asarray(aj.hessian(chain)(X))))
    actual = derivative.pattern.to_scipy(derivative(X))
    assert (actual.format, derivative.method, derivative.colours) == (form, method, 3)
    for name in ("row", "col") if form == "coo" else ("indices", "indptr"):
        np.testing.assert_array_equal(getattr(derivative.pattern, name), getattr(expected, name))
    np.testing.assert_allclose(actual.data, expected.data, rtol=1e-13)
    assert triangle != "both" or (actual != actual.T).nnz == 0


def test_linear_terms_and_multipliers_add_nothing_to_a_hessian():
    def lagrangian(x, multipliers):
        return aj.sum(3 * x) + multipliers @ (x[: N // 2] * x[N // 2 :] + x[0])

    derivative = aj.sparse.hessian(lagrangian, X, np.zeros(N // 2))
    np.testing.assert_array_equal(structure(derivative), band(N // 2, -N // 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [2, 3, 5])
def test_elements_of_a_mesh_that_share_nodes_add_up(dtype, width):
    ends = np.random.default_rng(width).integers(0, 6, (2, 75))

    def energy(nodes):
        return aj.sum(aj.vmap(lambda a, b: aj.sum(nodes[a] * aj.sin(nodes[b])) ** 2)(*ends))

    nodes = X[: 6 * width].reshape(6, width)
    expected = np.reshape(aj.jit(aj.hessian(energy))(nodes), (nodes.size, -1))
    derivative = aj.sparse.hessian(energy, nodes.astype(dtype), method="direct")
    tolerance = 1e3 * np.finfo(dtype).eps
    np.testing.assert_allclose(
        matrix(derivative, nodes.astype(dtype)), expected, rtol=tolerance, atol=tolerance
    )


def with_total(x):
    return aj.concat([x[1:] * x[:-1], aj.sum(x**2)[None] * 3])


@pytest.mark.parametrize(
    ("make", "f", "colours"),
    [
        (aj.sparse.jacobian, stencil, 3),
        (aj.sparse.jacobian, lambda x: x[1:] ** 2 * x[0], 2),
        (aj.sparse.jacobian, with_total, 3),
        (aj.sparse.jacobian, lambda x: aj.sum(x.reshape(4, -1) ** 2, axis=1), 1),
        (aj.sparse.jacobian, lambda x: with_total(x) * x[0], 4),
        (aj.sparse.jacobian, lambda x: aj.concat([aj.sum(x**2)[None], x[1:] * x[0]]), 3),
        (aj.sparse.hessian, lambda x: x[-1] * aj.sum(x[:-1] ** 3), 2),
        (aj.sparse.hessian, lambda x: aj.sin(x[-1]) * chain(x[:-1]), 4),
    ],
)
def test_a_dense_row_or_column_takes_one_colour(make, f, colours):
    x = np.random.default_rng(1).uniform(0.5, 1.5, 200)
    expected = aj.jit((aj.jacfwd if make is aj.sparse.jacobian else aj.hessian)(f))(x)
    for method in ("automatic", "colours"):
        derivative = make(f, x, method=method)
        assert derivative.colours == colours
        np.testing.assert_allclose(matrix(derivative, x), expected, rtol=1e-11)


@pytest.mark.parametrize("bad", [0.0, -1.0, np.nan])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("make", "f"),
    [
        (aj.sparse.jacobian, lambda x: aj.sqrt(x[1:]) + 2 * x[:-1]),
        (aj.sparse.jacobian, lambda x: WEIGHTS @ aj.sqrt(x)),
        (aj.sparse.jacobian, lambda x: (np.arange(N) % 2) * aj.sqrt(x) + aj.roll(x, 1)),
        (aj.sparse.jacobian, lambda x: aj.concat([aj.sum(aj.sqrt(x))[None], x[1:] * x[0]])[:-24]),
        (aj.sparse.hessian, lambda x: aj.sum(aj.sqrt(x)) + aj.sum(x[1:] * x[:-1])),
    ],
)
def test_inf_and_nan_stay_in_their_column(make, f, method, bad):
    spoilt = np.where(np.arange(N) == 20, bad, X)
    derivative = make(f, X, method=method)
    others = np.arange(N) != 20
    values = matrix(derivative, spoilt)
    np.testing.assert_array_equal(values[:, others], matrix(derivative, X)[:, others])


def test_inf_does_not_pass_through_a_library_dot():
    def f(x, weights):
        return weights @ aj.sqrt(x)

    x, weights = np.ones((N, 30)), np.ones((N, N))
    x[3, 0], weights[5, 7] = 0, np.nan
    derivative = aj.sparse.jacobian(f, x, weights)
    rows, columns = derivative.pattern.row, derivative.pattern.col
    is_spoilt = (columns == 3 * 30) | ((rows // 30 == 5) & (columns // 30 == 7))
    np.testing.assert_array_equal(~np.isfinite(aj.jit(derivative)(x, weights)), is_spoilt)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_zero_does_not_hide_an_honest_nan(method):
    def f(x):
        return (np.arange(N) % 2) * aj.sqrt(x) * x**0.5

    derivative = aj.sparse.jacobian(f, X, method=method)
    expected = np.where(np.arange(1, N, 2) == 21, np.nan, 1)
    assert_close(aj.jit(derivative)(np.where(np.arange(N) // 2 == 10, 0, X)), expected)


def test_a_python_number_keeps_its_digits_beside_a_narrower_array():
    state = (np.ones(2, np.float32), 0.1)
    derivative = aj.sparse.jacobian(lambda s: (aj.astype(s[0], aj.float64), s[1] * s[1]), state)
    assert aj.jit(derivative)(state).tolist() == derivative(state).tolist() == [1, 1, 0.2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "columns"), [(0, 3), (2, 0), (0, 0)])
def test_a_matrix_can_be_empty(method, rows, columns):
    x = np.ones(columns)
    derivative = aj.sparse.jacobian(lambda x: aj.ones(rows), x, method=method)
    assert matrix(derivative, x).shape == (rows, columns)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make", [aj.sparse.jacobian, aj.sparse.hessian])
def test_it_can_be_exported_to_a_c_program(tmp_path, make, method):
    f, dense = (stencil, aj.jacfwd) if make is aj.sparse.jacobian else (chain, aj.hessian)
    derivative = make(f, X, method=method)
    aj.jit(derivative).export_to(tmp_path, X, name="f")
    (values,), _ = run_exported(tmp_path, derivative, (X[::-1].copy(),))
    assert_close(dense(f)(X[::-1]), derivative.pattern.to_scipy(values).toarray())


def test_trees_are_flattened_in_order():
    def f(scale, state):
        return {"a": state["p"] * scale, "b": state["q"] * state["p"][1, 0]}

    state = {"p": np.arange(4.0).reshape(2, 2), "q": np.float32(5)}
    derivative = aj.sparse.jacobian(f, 2.0, state, argnums=-1)
    expected = np.diag([3.0, 3, 3, 3, 2])
    expected[4, 2] = 5
    np.testing.assert_array_equal(matrix(derivative, 3, state), expected)


@pytest.mark.parametrize("method", METHODS)
def test_it_can_be_batched_and_differentiated(method):
    derivative = aj.sparse.jacobian(stencil, X, method=method)
    batch = np.stack([X, X[::-1]])
    np.testing.assert_allclose(aj.jit(aj.vmap(derivative))(batch)[1], derivative(X[::-1]))
    aj.debug.check_grads(derivative, (X,), order=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("make", [aj.sparse.jacobian, aj.sparse.hessian])
def test_effects_happen_once_for_each_call_and_never_before(make, method):
    seen = []

    def f(x):
        aj.io_callback(lambda first: seen.append(float(first)), None, aj.stop_gradient(x[0]))
        return chain(x) if make is aj.sparse.hessian else stencil(x)

    derivative = make(f, X, method=method)
    assert seen == []
    actual = matrix(derivative, X)
    assert seen == [X[0]]
    expected = aj.hessian(chain) if make is aj.sparse.hessian else aj.jacfwd(stencil)
    np.testing.assert_allclose(actual, expected(X), rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_code_does_not_grow_with_the_size(method):
    def lines(n):
        derivative = aj.sparse.hessian(chain, np.ones(n), method=method)
        return aj.jit(derivative).ir(np.ones(n)).count("\n")

    assert lines(10_000) == lines(100_000)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x / aj.sum(x),
        aj.cumulative_sum,
        lambda x: x.at[aj.astype(x, aj.int64)].add(x),
        lambda x: aj.while_loop(lambda y: y[0] > 0, lambda y: y - aj.roll(y, 1), x),
    ],
)
def test_a_large_dense_matrix_is_refused_quickly(f):
    start = time.process_time()
    with pytest.raises(aj.MemoryError, match=r"test_sparse.py.* can have \d+ non-zeros"):
        aj.sparse.jacobian(f, np.ones(30_000))
    assert time.process_time() - start < (100 if SANITIZER else 10)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (aj.TypeError, "argument of type i64", lambda: aj.sparse.jacobian(stencil, np.arange(5))),
        (aj.TypeError, "result of type bool", lambda: aj.sparse.jacobian(lambda x: x > 0, X)),
        (aj.TypeError, "a result that holds", lambda: aj.sparse.jacobian(lambda x: None, X)),
        (aj.TypeError, "names argument 0", lambda: aj.sparse.jacobian(stencil)),
        (aj.TypeError, "one integer", lambda: aj.sparse.jacobian(stencil, X, argnums=(0,))),
        (aj.ShapeError, "constant size", lambda: aj.sparse.jacobian(lambda x: x[x > 1], X)),
        (aj.ShapeError, "one scalar", lambda: aj.sparse.hessian(stencil, X)),
        (aj.ValueError, "format", lambda: aj.sparse.jacobian(stencil, X, format="dia")),
        (aj.ValueError, "not suit", lambda: aj.sparse.jacobian(delayed, X, method="direct")),
        (aj.TraceError, "beforehand", lambda: aj.jit(lambda x: aj.sparse.hessian(chain, x)(x))(X)),
        (aj.ShapeError, r"has f64\[40\]", lambda: aj.sparse.hessian(chain, X)(X[1:])),
        (aj.TypeError, "has type f32", lambda: aj.sparse.hessian(chain, X)(X.astype("f"))),
        (aj.TypeError, "structure", lambda: aj.sparse.hessian(chain, X)(X, X)),
        (aj.ShapeError, "118 entries", lambda: aj.sparse.hessian(chain, X).pattern.to_scipy(X)),
    ],
)
def test_bad_input_is_named_at_the_users_line(error, message, call):
    with pytest.raises(error, match=rf"test_sparse.py:\d+: .*{message}"):
        call()


@pytest.mark.parametrize("width", [12, 48])
def test_the_direct_method_takes_a_batch_that_shares_a_matrix(width):
    w, x = np.random.default_rng(0).normal(size=(width, width)), np.linspace(0, 1, 30 * width)

    def f(x):
        return aj.vmap(lambda v: aj.tanh(w @ v))(x.reshape(30, width)).ravel()

    derivative = aj.sparse.jacobian(f, x, method="direct")
    np.testing.assert_allclose(matrix(derivative, x), aj.jit(aj.jacfwd(f))(x), atol=1e-12)
