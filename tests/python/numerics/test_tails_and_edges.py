"""Values and slopes where a formula would cancel, overflow or meet an infinity."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

import adjoin as aj
from adjoin import nn
from support.checks import assert_close, fails, sample
from support.onnx_text import load

INF = math.inf
FLOATS = ["float32", "float64"]


@pytest.fixture(params=["eager", "compiled", "batched"])
def call(request):
    def batched(f, *args):
        results = aj.jit(aj.vmap(f))(*(aj.stack([each] * 17) for each in args))
        return aj.tree.map(lambda rows: rows[9], results)

    ways = {"eager": lambda f, *args: f(*args), "compiled": lambda f, *args: aj.jit(f)(*args)}
    return ways.get(request.param, batched)


def assert_digits(actual, expected, ulps=16):
    """Relative to each element, however small."""
    actual = np.asarray(actual)
    limits = np.finfo(actual.dtype)
    np.testing.assert_allclose(actual, expected, rtol=ulps * limits.eps, atol=64 * limits.tiny)


def assert_function(call, f, x, value, jacobian, ulps=16):
    results = call(lambda x: (f(x), aj.jacfwd(f)(x), aj.jacrev(f)(x)), aj.asarray(x))
    for result, expected in zip(results, (value, jacobian, jacobian), strict=True):
        assert_digits(result, expected, ulps)


def density(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def tanh_gate(x):
    u, du = (math.sqrt(8 / math.pi) * z for z in (x + 0.044715 * x**3, 1 + 0.134145 * x**2))
    return special.expit(u), special.expit(u) * special.expit(-u) * du


GATES = {
    "exact": (nn.gelu, lambda x: (special.ndtr(x), density(x)), 16),
    "tanh": (lambda x: nn.gelu(x, "tanh"), tanh_gate, 200),
    "silu": (nn.silu, lambda x: (special.expit(x), special.expit(x) * special.expit(-x)), 16),
}


@pytest.mark.parametrize("name", GATES)
def test_gated_activations_keep_their_tails(call, name):
    f, gate, ulps = GATES[name]
    x = np.array([-12, -9.3, -6, -5, -2.5, -1e-3, 0, 0.7, 5, 40, 41], "float32")
    share, slope = gate(x.astype(float))
    assert_function(call, f, x, x * share, np.diag(share + x * slope), ulps)


def test_exact_gelu_everywhere():
    x = np.linspace(-13, 8, 100001, dtype="float32")
    assert_digits(aj.jit(nn.gelu)(x), x * special.ndtr(x.astype(float)), 6)
    assert_digits(nn.gelu(-30.0), -30 * 4.906713927148187e-198)
    x = np.array([-8, -1, 0, 3.0])
    assert_digits(aj.vmap(aj.hessian(nn.gelu))(x), density(x) * (2 - x * x), 64)


def onnx_op(name):
    model = load(f"g (float[n] x) => (float[n] y) {{ y = {name}(x) }}")
    return lambda x: model.apply({}, {"x": x.astype(aj.float32)})["y"].astype(x.dtype)


LIMITS = {
    **{name: (f, [0, INF], [0, 1]) for name, (f, _, _) in GATES.items()},
    "softplus": (nn.softplus, [0, INF], [0, 1]),
    "log_sigmoid": (nn.log_sigmoid, [-INF, 0], [1, 0]),
    "sigmoid": (nn.sigmoid, [0, 1], [0, 0]),
    "elu": (nn.elu, [-1, INF], [0, 1]),
    "flat leaky_relu": (lambda x: nn.leaky_relu(x, 0.0), [0, INF], [0, 1]),
    "Mish": (onnx_op("Mish"), [0, INF], [0, 1]),
    "Softsign": (onnx_op("Softsign"), [-1, 1], [0, 0]),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", LIMITS)
def test_activations_have_their_limits(call, name, dtype):
    f, values, slopes = LIMITS[name]
    assert_function(call, f, np.array([-INF, INF], dtype), values, np.diag(slopes))
    huge = np.array([-(2.0**100), 2.0**100], dtype)
    assert_function(call, f, huge, np.where(np.isinf(values), huge, values), np.diag(slopes))
    assert aj.isnan(call(f, aj.asarray(np.array([math.nan], dtype))))[0]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("logits", [(20, 0), (-50, 0, -INF, -60), (2, 2, -30), (0.5, 1, -1)])
def test_softmax_and_its_kin_keep_small_probabilities(call, logits, dtype):
    x = np.array(logits, dtype)
    p = special.softmax(np.array(logits, float))
    others = (1 - np.eye(len(p))) @ p
    with np.errstate(divide="ignore"):
        logs = np.where(p > 0.5, np.log1p(-others), np.log(p))
    of_logs = np.where(np.eye(len(p)), others, -p)
    assert_function(call, nn.log_softmax, x, logs, of_logs)
    assert_function(call, nn.softmax, x, p, p[:, None] * of_logs)
    top = int(x.argmax())
    for target in (top, np.eye(len(p), dtype=dtype)[top]):
        assert_function(
            call, lambda x, t=target: nn.cross_entropy(x, t), x, -logs[top], -of_logs[top]
        )
    assert_function(call, aj.logsumexp, x - x.max(), -logs[top], p)
    curvature = call(aj.hessian(lambda x: nn.cross_entropy(x, top)), aj.asarray(x))
    assert_digits(curvature, p[:, None] * of_logs, 64)


def test_infinite_logits(call):
    x = np.array([1, INF, -INF])
    assert_function(call, aj.logsumexp, x, INF, [0, 1, 0])
    assert_function(call, nn.softmax, x, [0, 1, 0], np.zeros((3, 3)))
    assert_function(call, lambda x: nn.cross_entropy(x, 1), x, 0, [0, 0, 0])
    assert_function(call, lambda x: nn.cross_entropy(x, 0), x, INF, [-1, 1, 0])
    assert_function(call, aj.logsumexp, np.full(2, -INF), -INF, [0, 0])
    assert aj.isnan(call(nn.log_softmax, aj.full(2, -INF))).all()
    assert aj.isnan(call(aj.logsumexp, aj.array([INF, math.nan])))

    def binary(x):
        return nn.binary_cross_entropy_with_logits(x, aj.array([1.0, 0, 0]), reduction="none")

    assert_function(call, binary, np.array([INF, -INF, INF]), [0, 0, INF], np.diag([0, 0, 1]))


@pytest.mark.parametrize("dtype", [aj.bfloat16, aj.float16, aj.float32, aj.float64])
def test_uniform_stops_short_of_maxval(run, dtype):
    key, low = aj.random.key(0), 1 / float(aj.finfo(dtype).eps)

    def draws(low, high):
        return aj.astype(aj.random.uniform(key, (1000,), dtype, low, high), aj.float64)

    assert set(run(draws, low, low + 4).tolist()) == {low + k for k in range(4)}
    assert set(run(draws, low + 4, low).tolist()) == {low + k for k in range(1, 5)}
    assert set(run(draws, low, low).tolist()) == {low}
    most = float(aj.finfo(dtype).max)
    assert_close(run(draws, -most, most) / most, 2 * draws(0, 1) - 1, 1 / low)
    for jacobian in (aj.jacfwd, aj.jacrev):
        slopes = run(jacobian(lambda high: draws(low, high)), low + 4)
        assert slopes.tolist() == draws(0, 1).tolist()


def test_uniform_changes_no_other_draw():
    key = aj.random.key(0)
    rounded = np.asarray(aj.random.uniform(key, (100000,), aj.float32)) + np.float32(1000)
    assert (rounded == 1001).any()
    expected = np.minimum(rounded, np.nextafter(np.float32(1001), np.float32(0)))
    np.testing.assert_array_equal(
        aj.random.uniform(key, (100000,), aj.float32, 1000, 1001), expected
    )


def test_interp_beside_infinite_knots(call):
    knots, x = aj.array([-INF, 0, 1, INF]), np.array([-INF, -5, 0.25, 7, INF])
    values = aj.array([1.0, 2, 3, 5])
    expected = [1, 2, 2.25, 3, 5]
    assert_function(
        call, lambda x: aj.interp(x, knots, values), x, expected, np.diag([0, 0, 1, 0, 0])
    )
    shares = np.eye(4)[[0, 1, 1, 2, 3]] + np.outer([0, 0, 0.25, 0, 0], [0, -1, 1, 0])
    assert_function(call, lambda values: aj.interp(x, knots, values), values, expected, shares)
    assert aj.isnan(aj.interp(math.nan, knots, values))
    assert aj.interp(3.0, [-INF, INF], [2.0, 2.0]) == 2


def test_interp_across_the_whole_range(call):
    ends = aj.asarray([-(2.0**127), 2.0**127], aj.float32)
    assert_digits(call(lambda x: aj.interp(x, ends, ends), ends / 2), ends / 2)


@pytest.mark.parametrize("dtype", [aj.bfloat16, aj.float16, aj.float32, aj.float64])
def test_floor_division_is_exact(call, dtype):
    random, whole = np.random.default_rng(0), 2 / float(aj.finfo(dtype).eps)
    b = aj.asarray([0.83984375, *random.uniform(0.5, 2, 300) * random.choice([-1, 1], 300)], dtype)
    a = aj.asarray([160, *random.uniform(-whole / 2, whole / 2, 300)], dtype)
    expected = [Fraction(x) // Fraction(y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    assert call(aj.floor_divide, a, b).tolist() == expected
    assert call(aj.grad(lambda b: a[0] % b), b[0]) == -190


def test_floor_division_at_the_ends(call):
    a, b = np.array([[1, 0.1], [-1, INF], [1, INF], [-1e-300, 1e300], [1, 0], [-0.0, 2]]).T
    result = np.asarray(call(aj.floor_divide, a, b))
    assert result.tobytes() == np.array([9, -0.0, 0, -1, INF, -0.0]).tobytes()


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_padding_of_max_pool_takes_no_share(call, dtype):
    def padded(x):
        return nn.max_pool(x[None, None], 3, 1, 1)[0, 0]

    def overhanging(x):
        return nn.max_pool(x[None, None], 2, ceil_mode=True)[0, 0]

    x = np.array([-INF, -INF, 1], dtype)
    assert_function(call, padded, x[:2], [-INF, -INF], np.full((2, 2), 0.5))
    assert_function(call, padded, x, [-INF, 1, 1], [[0.5, 0.5, 0], [0, 0, 1], [0, 0, 1]])
    assert_function(call, overhanging, x[::-1], [1, -INF], [[1, 0, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "f", [aj.squeeze, lambda x: aj.squeeze(x)[0], lambda x: x.squeeze().sum(0)]
)
def test_squeeze_never_keeps_a_dynamic_one(f):
    compiled = aj.jit(f, dynamic_axes={0: 0})
    x = np.ones((2, 1, 3))
    assert compiled(x).shape == f(aj.asarray(x)).shape
    with pytest.raises(aj.ShapeError, match="name the axes to drop"):
        compiled(x[:1])
    assert aj.jit(lambda x: aj.squeeze(x, 0), dynamic_axes={0: 0})(x[:1]).shape == (1, 3)


def test_cho_solve_takes_a_factor_alone():
    factor, b = [[2.0, 0], [1, 1]], aj.array([8.0, 6])
    for given in (
        factor,
        tuple(factor),
        aj.array(factor),
        (factor, True),
        (aj.array(factor).T, False),
    ):
        assert aj.linalg.cho_solve(given, b).tolist() == [1, 2]
    with fails(aj.ShapeError, "cho_solve"):
        aj.linalg.cho_solve(b, b)


@pytest.mark.parametrize("f", [nn.gelu, nn.silu, nn.softmax, lambda x: aj.logsumexp(x, 1), aj.erfc])
def test_sparse_derivatives_stay_direct(f):
    def rows(x):
        return f(x.reshape(20, 3) * x[::3, None]).ravel()

    def total(x):
        return (rows(x) ** 2).sum()

    x = sample(60)
    for sparse, dense, g in [
        (aj.sparse.jacobian, aj.jacfwd, rows),
        (aj.sparse.hessian, aj.hessian, total),
    ]:
        entries = sparse(g, x, method="direct")
        assert_close(dense(g)(x), entries.pattern.to_scipy(aj.jit(entries)(x)).toarray())
