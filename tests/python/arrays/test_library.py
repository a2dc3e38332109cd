"""Each Python signature reaches the right C++ function. NumPy and SciPy are the judges."""

import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.special

import adjoin as aj
from support.checks import assert_close, fails, sample

A, B, V, W = sample(3, 4), sample(3, 4, seed=1), sample(4, seed=2), sample(4, seed=3)
SQUARE = sample(3, 3)
POSITIVE = SQUARE @ SQUARE.T + np.eye(3)
COUNTS = np.array([[3, 0, 3], [1, 2, 3]])

UNARY = """abs negative positive sign signbit square reciprocal sqrt exp expm1 log log1p log2 log10
    cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh floor ceil trunc round isnan
    isinf isfinite logical_not real imag conj nan_to_num"""
BINARY = """add subtract multiply divide floor_divide remainder pow minimum maximum atan2 hypot
    logaddexp copysign nextafter equal not_equal less less_equal greater greater_equal logical_and
    logical_or logical_xor isclose allclose inner outer kron vdot vecdot"""
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
REDUCTIONS = "sum prod mean max min any all median count_nonzero argmax argmin var std"


def call(name, *args, **kwargs):
    return pytest.param(name, args, kwargs, id=name)


CALLS = [
    *(call(name, 2 * A) for name in UNARY.split()),
    *(call(name, A, B) for name in BINARY.split()),
    *(call(name, COUNTS, COUNTS[0]) for name in BITWISE.split()),
    *(call(name, A, 1, keepdims=True) for name in REDUCTIONS.split()),
    *(call(name, A) for name in ["cumsum", "cumprod", "ravel", "transpose", "matrix_transpose"]),
    *(call(name, A, 1) for name in ["tril", "triu", "diag", "diagonal", "trace", "flip", "roll"]),
    *(call(name, COUNTS) for name in ["bitwise_invert", "nonzero", "unique_all", "unique_counts"]),
    *(call(name, [A, B]) for name in ["concat", "stack", "hstack", "vstack"]),
    *(call(name, 2.0) for name in ["atleast_1d", "atleast_2d", "zeros_like", "ones_like"]),
    call("unique_inverse", COUNTS),
    call("where", A > 0, A, 1),
    call("clip", A, -0.5, 0.5),
    call("clip", A, max=0.5),
    call("nan_to_num", np.array([np.nan, np.inf, -np.inf]), nan=1, posinf=2, neginf=3),
    call("full", (2, 1), 3),
    call("full_like", A, 2, aj.int8),
    call("arange", 1, 2, 0.25),
    call("linspace", 0, 1, 4, endpoint=False),
    call("eye", 2, 3, k=1),
    call("eye", 2, k=2**70),
    call("identity", 2),
    call("meshgrid", V, V[:2]),
    call("meshgrid", V, V[:2], indexing="ij"),
    call("reshape", A, (2, -1)),
    call("broadcast_to", V, (2, 4)),
    call("broadcast_arrays", A, V),
    call("permute_dims", A, (1, 0)),
    call("swapaxes", A, 0, -1),
    call("moveaxis", sample(1, 2, 3), (0, 1), (-1, 0)),
    call("expand_dims", A, (0, -1)),
    call("squeeze", sample(1, 2, 1), 0),
    call("roll", A, (1, 2), (0, 1)),
    call("concat", [A, V], axis=None),
    call("unstack", A, axis=1),
    call("split", A, 2, 1),
    call("split", V, [1, 3]),
    call("tile", A, (2, 1, 2)),
    call("repeat", A, [1, 0, 2], 0),
    call("pad", A, ((1, 2), (0, 1)), constant_values=3),
    *(call("pad", A, (1, 2), mode) for mode in ["edge", "reflect", "symmetric", "wrap"]),
    call("take", A, [5, 0]),
    call("take_along_axis", A, COUNTS.T, 1),
    call("var", A, ddof=1),
    call("sum", COUNTS, dtype=aj.int8),
    call("cumulative_sum", A, axis=0, include_initial=True),
    call("cumulative_prod", V),
    call("sort", A, 0),
    call("argsort", A),
    call("searchsorted", COUNTS[0], COUNTS, "right", np.array([1, 0, 2])),
    call("dot", A, V),
    call("matmul", A, B.T),
    call("cross", A, B, axis=0),
    call("tensordot", A, B),
    call("tensordot", A, B, (0, 0)),
    call("einsum", "ij,kj->ik", A, B),
    call("diff", A, 2, 0, 1.0, B),
    call("trapezoid", A, V),
    call("trapezoid", A, dx=0.5, axis=0),
    call("interp", 3 * A, np.sort(V), W, 7, 8),
    call("polyval", V, A),
    *(call(f"linalg.{name}", SQUARE) for name in ["inv", "det", "slogdet", "trace", "diagonal"]),
    *(call(f"linalg.{name}", A) for name in ["svdvals", "pinv", "matrix_rank", "norm"]),
    *(call("linalg.norm", A, order) for order in ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]),
    call("linalg.norm", A, 3, 1, True),
    call("linalg.norm", sample(2, 3, 4), 1, (2, 0), True),
    call("linalg.vector_norm", A, ord=np.inf),
    call("linalg.solve", SQUARE, A),
    call("linalg.cholesky", POSITIVE),
    call("linalg.cholesky", POSITIVE, upper=True),
    call("linalg.eigvalsh", POSITIVE),
    call("linalg.matrix_power", SQUARE, -2),
    call("linalg.lstsq", A.T, B.T),
]


def find(namespace, name):
    module, _, function = name.rpartition(".")
    return getattr(getattr(namespace, module) if module else namespace, function)


@pytest.mark.parametrize("name, args, kwargs", CALLS)
def test_agrees_with_numpy(name, args, kwargs):
    with np.errstate(all="ignore"):
        expected = aj.tree.leaves(find(np, name)(*args, **kwargs))
    actual = aj.tree.leaves(find(aj, name)(*args, **kwargs))
    assert_close(actual, expected, 1e-10)
    assert [x.dtype.kind for x in actual] == [np.asarray(x).dtype.kind for x in expected]


@pytest.mark.parametrize(
    "ours, theirs",
    [("sigmoid", "expit"), ("lgamma", "gammaln")]
    + [(name, name) for name in ["erf", "erfc", "ndtr", "ndtri", "digamma", "logsumexp"]],
)
def test_agrees_with_scipy(ours, theirs):
    x = np.array([0.1, 0.5, 0.9])
    assert_close(getattr(aj, ours)(x), getattr(scipy.special, theirs)(x))


def test_factorisations_multiply_back():
    q, r = aj.linalg.qr(A.T)
    assert_close(q @ r, A.T)
    assert aj.linalg.qr(A.T, mode="complete").Q.shape == (4, 4)
    u, s, vh = aj.linalg.svd(A, full_matrices=False)
    assert_close(u * s @ vh, A)
    assert aj.linalg.svd(A).Vh.shape == (4, 4)
    values, vectors = aj.linalg.eigh(POSITIVE)
    assert_close(vectors * values @ vectors.T, POSITIVE)


@pytest.mark.parametrize("lower", [False, True])
def test_triangular_solves_take_scipys_options(lower):
    options = {"trans": "T", "lower": lower, "unit_diagonal": True}
    expected = scipy.linalg.solve_triangular(SQUARE, A, **options)
    assert_close(aj.linalg.solve_triangular(SQUARE, A, **options), expected)
    factor = aj.linalg.cholesky(POSITIVE, upper=not lower)
    assert_close(aj.linalg.cho_solve((factor, lower), A), np.linalg.solve(POSITIVE, A))


def test_descending_sorts():
    assert_close(
        (aj.sort(V, descending=True), V[aj.argsort(V, descending=True)][0]),
        (np.sort(V)[::-1], V.max()),
    )


def test_random_functions_take_jaxs_arguments(run):
    def draw(key):
        keys = aj.random.split(aj.random.fold_in(key, 1), 6)
        return (
            aj.random.uniform(keys[0], (2000,), aj.float32, minval=2, maxval=4),
            aj.random.normal(keys[1], (2000,)),
            aj.random.bernoulli(keys[2], 0.25, (2000,)),
            aj.random.randint(keys[3], (2000,), 0, 3),
            aj.random.permutation(keys[4], 5),
            aj.random.bits(keys[5], (2000,), aj.uint8) / 255,
        )

    draws = run(draw, aj.random.key(0))
    assert_close([x.mean() for x in draws], [3, 0, 0.25, 1, 2, 0.5], 0.06)
    assert draws[0].dtype == aj.float32 and sorted(draws[4].tolist()) == [0, 1, 2, 3, 4]


def test_a_generator_folds_its_count_into_its_key(run):
    generator = aj.random.Generator(7)
    first, second = run(lambda: (generator.normal((2,)), generator.randint((2,), 0, 1000)))
    keys = [aj.random.fold_in(aj.random.key(7), i) for i in (0, 1)]
    assert_close(first, aj.random.normal(keys[0], (2,)))
    assert_close(second, aj.random.randint(keys[1], (2,), 0, 1000))


def test_a_bad_choice_lists_the_good_ones():
    with fails(aj.ValueError, "mode cannot be 'mean'; use one of 'constant', 'edge'"):
        aj.pad(V, 1, "mean")
    with fails(aj.ValueError, "ord cannot be 3"):
        aj.linalg.matrix_norm(A, ord=3)


def test_a_zero_quotient_has_the_sign_of_the_division(run):
    a, b = np.array([-0.0, -1, 0, 1]), np.array([-1, -np.inf, -1, 2])
    assert aj.signbit(run(aj.floor_divide, a, b)).tolist() == [False, False, True, False]


def test_large_integer_places_are_told_apart_beside_f32_values(run):
    times, heights = np.array([1_700_000_000, 1_700_000_100]), np.array([0, 1], "f4")
    between = run(aj.interp, np.array([1_700_000_050]), times, heights)
    assert between.dtype == aj.float32
    assert_close(between, [0.5])
    assert_close(run(aj.trapezoid, heights, times * 10**9 + [0, 2 - 10**11]), 1)


def test_integer_linspace_rounds_down():
    assert_close(aj.linspace(-3, 0, 5, dtype=aj.int64), np.linspace(-3, 0, 5, dtype="i8"))


def test_a_pickled_generator_goes_on_where_it_was():
    generator = aj.random.Generator(3)
    generator.normal()
    assert_close(pickle.loads(pickle.dumps(generator)).normal(4), generator.normal(4))
    with fails(aj.TraceError, "would be counted once"):
        aj.jit(generator.draws)()
