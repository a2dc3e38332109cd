"""Neural networks. Parameters are plain arrays, and the conventions are PyTorch's."""

from typing import Literal, TypeAlias

from adjoin._arrays.elementwise import relu, sigmoid, tanh
from adjoin._arrays.layers import (
    RunningStatistics,
    average_pool,
    batch_norm,
    conv,
    conv_transpose,
    group_norm,
    instance_norm,
    layer_norm,
    log_softmax,
    max_pool,
    rms_norm,
    softmax,
)
from adjoin._arrays.reductions import logsumexp
from adjoin._base.dtypes import float32
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Axes, DTypeLike, ShapeLike, Size
from adjoin._core import Array, defaults
from adjoin._core import nn as _native

__all__ = [
    "RunningStatistics", "attention", "average_pool", "batch_norm",
    "binary_cross_entropy_with_logits", "celu", "conv", "conv_transpose", "cross_entropy",
    "dropout", "elu", "embedding", "gelu", "glorot_uniform", "glu", "group_norm", "hard_sigmoid",
    "hard_silu", "hard_swish", "hard_tanh", "he_normal", "huber_loss", "identity", "instance_norm",
    "l1_loss", "layer_norm", "leaky_relu", "linear", "log1mexp", "log_sigmoid", "log_softmax",
    "logmeanexp", "logsumexp", "max_pool", "mish", "mse_loss", "one_hot", "relu", "relu6",
    "rms_norm", "selu", "sigmoid", "silu", "soft_sign", "softmax", "softplus", "sparse_plus",
    "sparse_sigmoid", "squareplus", "standardize", "swish", "tanh",
]  # fmt: skip

_Reduction: TypeAlias = Literal["mean", "sum", "none"]


def _reduction(name: _Reduction) -> int:
    return choose("reduction", name, {"mean": 0, "sum": 1, "none": 2})


def gelu(x: ArrayLike, approximate: Literal["none", "tanh"] = "none") -> Array:
    """x times the normal distribution function of x, or the form of that with tanh."""
    return _native.gelu(x, choose("approximate", approximate, {"none": 0, "tanh": 1}))


def silu(x: ArrayLike) -> Array:
    """x * sigmoid(x)."""
    return _native.silu(x)


def softplus(x: ArrayLike) -> Array:
    """log(1 + exp(x)), without overflow."""
    return _native.softplus(x)


def log_sigmoid(x: ArrayLike) -> Array:
    """log(sigmoid(x)), without overflow."""
    return _native.log_sigmoid(x)


def leaky_relu(
    x: ArrayLike, negative_slope: ArrayLike = defaults.leaky_relu.negative_slope
) -> Array:
    """x where it is positive, and otherwise negative_slope * x."""
    return _native.leaky_relu(x, negative_slope)


def elu(x: ArrayLike, alpha: ArrayLike = defaults.elu.alpha) -> Array:
    """x where it is positive, and otherwise alpha * (exp(x) - 1)."""
    return _native.elu(x, alpha)


def celu(x: ArrayLike, alpha: ArrayLike = defaults.elu.alpha) -> Array:
    """x where it is positive, and otherwise alpha * (exp(x / alpha) - 1)."""
    return _native.celu(x, alpha)


def selu(x: ArrayLike) -> Array:
    """The scaled `elu` that keeps a mean of 0 and a variance of 1."""
    return _native.selu(x)


def relu6(x: ArrayLike) -> Array:
    """x clipped to [0, 6], with slope 0 at both ends."""
    return _native.relu6(x)


def hard_sigmoid(x: ArrayLike) -> Array:
    """relu6(x + 3) / 6."""
    return _native.hard_sigmoid(x)


def hard_silu(x: ArrayLike) -> Array:
    """x * hard_sigmoid(x)."""
    return _native.hard_silu(x)


def hard_swish(x: ArrayLike) -> Array:
    """The same as `hard_silu`."""
    return _native.hard_swish(x)


def swish(x: ArrayLike) -> Array:
    """The same as `silu`."""
    return _native.swish(x)


def hard_tanh(x: ArrayLike) -> Array:
    """x clipped to [-1, 1], with slope 1 at both ends."""
    return _native.hard_tanh(x)


def mish(x: ArrayLike) -> Array:
    """x * tanh(softplus(x))."""
    return _native.mish(x)


def soft_sign(x: ArrayLike) -> Array:
    """x / (1 + abs(x))."""
    return _native.soft_sign(x)


def sparse_plus(x: ArrayLike) -> Array:
    """0 up to -1, x from 1, and (x + 1)^2 / 4 between."""
    return _native.sparse_plus(x)


def sparse_sigmoid(x: ArrayLike) -> Array:
    """The slope of `sparse_plus`."""
    return _native.sparse_sigmoid(x)


def identity(x: ArrayLike) -> Array:
    """x itself."""
    return _native.identity(x)


def log1mexp(x: ArrayLike) -> Array:
    """log(1 - exp(-x)), for x >= 0."""
    return _native.log1mexp(x)


def squareplus(x: ArrayLike, b: ArrayLike = defaults.squareplus.b) -> Array:
    """(x + sqrt(x^2 + b)) / 2."""
    return _native.squareplus(x, b)


def glu(x: ArrayLike, axis: int = -1) -> Array:
    """The first half of an axis, times the sigmoid of the second."""
    return _native.glu(x, axis)


def logmeanexp(x: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """log(mean(exp(x))), without overflow."""
    return _native.logmeanexp(x, axis, keepdims)


def standardize(
    x: ArrayLike,
    axis: Axes = -1,
    mean: ArrayLike | None = None,
    variance: ArrayLike | None = None,
    epsilon: float = defaults.standardize.epsilon,
) -> Array:
    """(x - mean) / sqrt(variance + epsilon). By default the two are those of x along the axes."""
    return _native.standardize(x, axis, (mean, variance, epsilon))


def linear(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """x @ weight.T + bias, for a weight of (outputs, inputs)."""
    return _native.linear(x, weight, bias)


def embedding(ids: ArrayLike, table: ArrayLike) -> Array:
    """The rows of `table` at the integers `ids`, none of which may be negative."""
    return _native.embedding(ids, table)


def one_hot(labels: ArrayLike, classes: Size, dtype: DTypeLike = float32) -> Array:
    """Adds a last axis, which is 1 at each label. A label out of range gives zeros."""
    return _native.one_hot(labels, classes, dtype)


def dropout(x: ArrayLike, rate: float, key: ArrayLike) -> Array:
    """Zeroes each element with probability `rate`, and scales the rest to keep the mean."""
    return _native.dropout(x, rate, key)


def attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    causal: bool = False,
    heads: int | None = None,
    scale: float | None = None,
    dropout: float = defaults.attention.dropout,
    dropout_key: ArrayLike | None = None,
) -> Array:
    """softmax(scale * query @ key.mT + mask) @ value, for arrays of (..., positions, features).

    `mask` is bool, and true where a query may see a key, or floats to add to the scores. With
    `causal`, query i sees the keys up to i. A query that sees no key gives zeros. `heads` splits
    the features into that many heads and joins their results; the mask then broadcasts to
    (..., heads, queries, keys). `scale` is by default 1 / sqrt(features of a head).
    """
    return _native.attention(query, key, value, (mask, causal, heads, scale, dropout, dropout_key))


def cross_entropy(
    logits: ArrayLike,
    targets: ArrayLike,
    *,
    axis: int = defaults.cross_entropy.axis,
    label_smoothing: float = defaults.cross_entropy.label_smoothing,
    ignore_index: int | None = None,
    reduction: _Reduction = defaults.loss.reduction,
) -> Array:
    """The loss of the softmax along `axis`, against integer labels or probabilities.

    Labels equal to `ignore_index` have no loss, and do not count towards the mean.
    """
    options = (axis, label_smoothing, ignore_index, _reduction(reduction))
    return _native.cross_entropy(logits, targets, options)


def binary_cross_entropy_with_logits(
    logits: ArrayLike, targets: ArrayLike, *, reduction: _Reduction = defaults.loss.reduction
) -> Array:
    """The loss of sigmoid(logits) against probabilities of the same shape."""
    return _native.binary_cross_entropy_with_logits(logits, targets, _reduction(reduction))


def mse_loss(
    x: ArrayLike, targets: ArrayLike, *, reduction: _Reduction = defaults.loss.reduction
) -> Array:
    """The squared difference of two arrays of one shape."""
    return _native.mse_loss(x, targets, _reduction(reduction))


def l1_loss(
    x: ArrayLike, targets: ArrayLike, *, reduction: _Reduction = defaults.loss.reduction
) -> Array:
    """The absolute difference of two arrays of one shape."""
    return _native.l1_loss(x, targets, _reduction(reduction))


def huber_loss(
    x: ArrayLike,
    targets: ArrayLike,
    *,
    delta: float = defaults.huber_loss.delta,
    reduction: _Reduction = defaults.loss.reduction,
) -> Array:
    """Half the squared difference up to `delta`, and linear beyond."""
    return _native.huber_loss(x, targets, delta, _reduction(reduction))


def he_normal(key: ArrayLike, shape: ShapeLike, dtype: DTypeLike = float32) -> Array:
    """Weights of (outputs, inputs, *window) with variance 2 / fan-in, which suits `relu`."""
    return _native.he_normal(key, shape, dtype)


def glorot_uniform(key: ArrayLike, shape: ShapeLike, dtype: DTypeLike = float32) -> Array:
    """Weights of (outputs, inputs, *window) with variance 2 / (fan-in + fan-out)."""
    return _native.glorot_uniform(key, shape, dtype)
