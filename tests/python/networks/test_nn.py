"""Values against NumPy's formulas, and with PyTorch installed, values and gradients against its."""

import math

import numpy as np
import pytest
import scipy.special

import adjoin as aj
from adjoin import nn
from support.checks import assert_close, fails, sample

X = 2 * sample(4, 5)
Y = sample(4, 5, seed=1)
LABELS = np.array([3, 0, 4, 1])
PROBABILITIES = scipy.special.softmax(Y, -1)
LOG_P = scipy.special.log_softmax(X, -1)
PICKED = -LOG_P[range(4), LABELS]
expit = scipy.special.expit

# name: (ours, its value at X, PyTorch's given its functional module and a converter)
CASES = {
    "gelu": (nn.gelu, X * scipy.special.ndtr(X), lambda F, t, x: F.gelu(x)),
    "tanh gelu": (
        lambda x: nn.gelu(x, "tanh"),
        X / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (X + 0.044715 * X**3))),
        lambda F, t, x: F.gelu(x, approximate="tanh"),
    ),
    "silu": (nn.silu, X * expit(X), lambda F, t, x: F.silu(x)),
    "softplus": (nn.softplus, np.logaddexp(0, X), lambda F, t, x: F.softplus(x)),
    "log_sigmoid": (nn.log_sigmoid, np.log(expit(X)), lambda F, t, x: F.logsigmoid(x)),
    "leaky_relu": (nn.leaky_relu, np.maximum(X, X / 100), lambda F, t, x: F.leaky_relu(x)),
    "elu": (
        lambda x: nn.elu(x, 2),
        np.where(X > 0, X, 2 * np.expm1(X)),
        lambda F, t, x: F.elu(x, 2),
    ),
    "linear": (
        lambda x: nn.linear(x[None], x * Y, x[:, 0]),
        X[None] @ (X * Y).T + X[:, 0],
        lambda F, t, x: F.linear(x[None], x * t(Y), x[:, 0]),
    ),
    "embedding": (
        lambda x: nn.embedding([[1, 1], [3, 0]], x),
        X[np.array([[1, 1], [3, 0]])],
        lambda F, t, x: F.embedding(t([[1, 1], [3, 0]]), x),
    ),
    "labels": (
        lambda x: nn.cross_entropy(x, LABELS.astype("u1")),
        PICKED.mean(),
        lambda F, t, x: F.cross_entropy(x, t(LABELS)),
    ),
    "ignored and smoothed": (
        lambda x: nn.cross_entropy(x, [3, -100, 4, 1], ignore_index=-100, label_smoothing=0.1),
        (0.9 * PICKED - 0.1 * LOG_P.mean(-1))[[0, 2, 3]].mean(),
        lambda F, t, x: F.cross_entropy(x, t([3, -100, 4, 1]), label_smoothing=0.1),
    ),
    "probabilities": (
        lambda x: nn.cross_entropy(x.T, PROBABILITIES.T, axis=0, reduction="none"),
        -(PROBABILITIES * LOG_P).sum(-1),
        lambda F, t, x: F.cross_entropy(x, t(PROBABILITIES), reduction="none"),
    ),
    "binary": (
        lambda x: nn.binary_cross_entropy_with_logits(x, PROBABILITIES),
        (np.logaddexp(0, X) - X * PROBABILITIES).mean(),
        lambda F, t, x: F.binary_cross_entropy_with_logits(x, t(PROBABILITIES)),
    ),
    "mse": (
        lambda x: nn.mse_loss(x, Y, reduction="sum"),
        ((X - Y) ** 2).sum(),
        lambda F, t, x: F.mse_loss(x, t(Y), reduction="sum"),
    ),
    "l1": (lambda x: nn.l1_loss(x, Y), abs(X - Y).mean(), lambda F, t, x: F.l1_loss(x, t(Y))),
    "huber": (
        lambda x: nn.huber_loss(x, Y, delta=1.5),
        scipy.special.huber(1.5, X - Y).mean(),
        lambda F, t, x: F.huber_loss(x, t(Y), delta=1.5),
    ),
    "causal attention": (
        lambda x: nn.attention(x[:3], x * Y, x + Y, causal=True),
        scipy.special.softmax(X[:3] @ (X * Y).T / 5**0.5 + np.triu(np.full((3, 4), -np.inf), 1), -1)
        @ (X + Y),
        lambda F, t, x: F.scaled_dot_product_attention(x[:3], x * t(Y), x + t(Y), is_causal=True),
    ),
    "biased attention": (
        lambda x: nn.attention(x, x, x, x[:, :4], scale=0.1),
        scipy.special.softmax(0.1 * X @ X.T + X[:, :4], -1) @ X,
        lambda F, t, x: F.scaled_dot_product_attention(x, x, x, x[:, :4], scale=0.1),
    ),
}
each_case = pytest.mark.parametrize("name", CASES)


@each_case
def test_value(run, name):
    ours, expected, _ = CASES[name]
    assert_close(run(ours, X), expected)


@each_case
def test_two_derivatives(name):
    aj.debug.check_grads(CASES[name][0], (X,), order=2)


@each_case
def test_against_pytorch(name, oracle):
    torch = oracle("torch")
    ours, _, theirs = CASES[name]
    x = torch.tensor(X, requires_grad=True)
    y = theirs(torch.nn.functional, torch.tensor, x)
    y.sin().sum().backward()
    assert_close(ours(X), y.detach().numpy())
    assert_close(aj.jit(aj.grad(lambda x: aj.sin(ours(x)).sum()))(X), x.grad.numpy())


@pytest.mark.parametrize("dtype", [aj.float32, aj.bfloat16])
def test_types_are_kept(dtype):
    x = aj.asarray(X, dtype)
    results = [f(x) for f in (nn.gelu, nn.silu, nn.softplus, nn.log_sigmoid, nn.leaky_relu, nn.elu)]
    results += [nn.linear(x, x), nn.attention(x, x, x, np.zeros((4, 4)), causal=True)]
    results += [nn.dropout(x, 0.5, aj.random.key(0)), nn.mse_loss(x, x), nn.huber_loss(x, x)]
    results += [nn.cross_entropy(x, LABELS, ignore_index=0), nn.cross_entropy(x, PROBABILITIES)]
    assert [result.dtype for result in results] == [dtype] * len(results)


def test_extremes(run):
    x = np.array([-1000, 0, 1000], "f4")
    for f in (nn.gelu, lambda x: nn.gelu(x, "tanh"), nn.silu, nn.softplus):
        assert_close(run(aj.vmap(aj.grad(f)), x), [0, 0.5, 1])
    assert run(aj.grad(aj.grad(nn.softplus)), 0.0) == 0.25
    assert run(aj.grad(nn.elu), 1000.0) == 1
    assert run(aj.grad(nn.binary_cross_entropy_with_logits), 0.0, 1.0) == -0.5
    logits = np.array([30000, 30000, -np.inf], "f4")
    for target in (0, np.array([1, 0, 0], "f4")):
        result = run(aj.value_and_grad(nn.cross_entropy), logits, target)
        assert_close(result, (math.log(2), [-0.5, 0.5, 0]), 1e-6)
    assert nn.cross_entropy(X, [1, 1, 1, 1], ignore_index=1) == 0


@pytest.mark.parametrize("additive", [False, True])
def test_a_query_that_sees_nothing_gives_zeros(run, additive):
    visible = np.tril(np.ones((4, 4), bool), -1)
    mask = np.where(visible, 0, -np.inf) if additive else visible

    def f(x):
        return nn.attention(x, x, x, mask)

    assert_close(run(f, X)[:2], [np.zeros(5), X[0]])
    aj.debug.check_grads(f, (X,), order=2)


@pytest.mark.parametrize("dtype", [aj.float16, aj.bfloat16])
@pytest.mark.parametrize("size", [5, 100])
def test_attention_in_halves_keeps_its_scores_in_f32(dtype, size):
    q, k, v = (aj.astype(size * sample(8, 64, seed=seed), dtype) for seed in range(3))
    for key in (k, q):
        result = nn.attention(q, key, v)
        exact = nn.attention(*(x.astype(aj.float64) for x in (q, key, v)))
        assert result.dtype == v.dtype
        np.testing.assert_allclose(result.astype(aj.float64), exact, atol=0.01 * size)


def test_heads(run):
    q, k, v = sample(2, 3, 8), sample(2, 5, 8, seed=1), sample(2, 5, 4, seed=2)
    mask = sample(2, 1, 1, 5) > -0.2
    parts = zip(*(np.split(x, 2, -1) for x in (q, k, v)), strict=True)
    expected = aj.concat([nn.attention(*part, mask[:, 0]) for part in parts], axis=-1)
    assert_close(run(lambda *x: nn.attention(*x, heads=2), q, k, v, mask), expected)
    with fails(aj.ShapeError, "each head or for each of the batch"):
        nn.attention(q, k, v, mask[:, 0], heads=2)
    with fails(aj.ShapeError, "into 3 heads"):
        nn.attention(q, k, v, heads=3)


def test_one_compilation_serves_any_length():
    def loss(x, labels):
        return nn.cross_entropy(nn.linear(nn.attention(x, x, x, causal=True, heads=5), Y), labels)

    gradient = aj.jit(aj.grad(loss), dynamic_axes={0: {0: "n"}, 1: {0: "n"}})
    for n in (2, 4):
        assert_close(gradient(X[:n], LABELS[:n] % 4), aj.grad(loss)(X[:n], LABELS[:n] % 4))


def test_dropout(run):
    key, ones = aj.random.key(0), np.ones(10000)
    dropped = np.asarray(run(lambda x: nn.dropout(x, 0.75, key), ones))
    assert set(dropped) == {0, 4} and dropped.mean() == pytest.approx(1, abs=0.06)
    assert nn.dropout(ones, 0, key).min() == 1 and nn.dropout(ones, 1, key).max() == 0
    weights = nn.attention(0 * X, X, np.eye(4), dropout=0.5, dropout_key=key)
    assert set(weights.ravel().tolist()) == {0, 0.5}


def test_initial_weights():
    key = aj.random.key(0)
    assert nn.he_normal(key, (40, 20, 3, 3)).var() == pytest.approx(2 / 180, rel=0.05)
    assert nn.glorot_uniform(key, (40, 20, 3, 3)).var() == pytest.approx(2 / 540, rel=0.05)
    assert nn.one_hot([1, -1, 2], 2).tolist() == [[0, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize("label", [-1, 5])
def test_bad_labels_are_found_by_the_gradient_alone(run, label):
    with pytest.raises(aj.ValueError, match="not one of the classes"):
        run(aj.grad(nn.cross_entropy), X, np.array([0, 1, label, 2]))
    with pytest.raises((aj.ValueError, aj.IndexError), match=r"negative id|out of"):
        run(aj.grad(lambda table, ids: nn.embedding(ids, table).sum()), X, np.array([label]))


def test_mistakes():
    with fails(aj.ShapeError, r"targets f64\[4, ?1\] of mse_loss do not fit"):
        nn.mse_loss(X[:, 0], X[:, :1])
    with fails(aj.ShapeError, "as floats and so probabilities"):
        nn.cross_entropy(X, LABELS.astype(float))
    with fails(aj.ShapeError, r"weight is \(outputs, inputs\)"):
        nn.linear(X, X.T)
    with fails(TypeError, "mask != 0"):
        nn.attention(X, X, X, np.ones((4, 4), int))
    with fails(ValueError, "pass dropout_key"):
        nn.attention(X, X, X, dropout=0.1)
    with fails(ValueError, "from 0 to 1"):
        nn.dropout(X, 50, aj.random.key(0))
    with fails(ValueError, "use one of 'mean'"):
        nn.l1_loss(X, X, reduction="average")


def test_hard_case_variance(run):
    normalised = run(nn.layer_norm, np.array([30000, 30001, 30002, 30005], np.float32))
    assert normalised.dtype == aj.float32
    assert_close(normalised, [-1.069043, -0.534522, 0, 1.603565], 1e-6)


def test_hard_case_pad_then_pool(run):
    def pooled(x):
        return nn.max_pool(aj.pad(x, 1)[None, None], 2, 2)[0, 0]

    assert_close(run(pooled, np.array([-3.0, -1, -2, -4])), [0, -1, 0])


def test_hard_case_dropout_in_a_checkpoint(run):
    generator = aj.random.Generator(1)
    dropout = aj.checkpoint(lambda x: nn.dropout(x, 0.5, generator.key()))

    def total(x):
        output = dropout(x)
        return output.sum(), output

    gradient, output = run(aj.grad(total, has_aux=True), np.ones(64))
    assert_close(gradient, output)
    assert set(output.tolist()) == {0, 2}
