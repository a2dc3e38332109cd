"""The part of `nn` for images of (batch, channels, *spatial axes), and the norms."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from adjoin._base import errors
from adjoin._base.typing import ArrayLike, Axes
from adjoin._core import Array, defaults
from adjoin._core import nn as _native

# One number for all spatial axes, or one for each.
PerAxis: TypeAlias = int | Sequence[int]


def _each(values: Any) -> Any:
    is_several = isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0
    return values if values is None or is_several else [values]


def conv(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: PerAxis = defaults.conv.stride,
    padding: PerAxis = defaults.conv.padding,
    dilation: PerAxis = defaults.conv.dilation,
    groups: int = defaults.conv.groups,
    *,
    padding_after: PerAxis | None = None,
) -> Array:
    """Cross-correlation with a weight of (output channels, channels / groups, *window).

    `padding` puts zeros at both ends of each axis, or at its start alone with `padding_after`.
    """
    geometry = map(_each, (stride, padding, padding_after, dilation))
    return _native.conv(x, weight, (bias, *geometry, groups))


def conv_transpose(
    x: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: PerAxis = defaults.conv.stride,
    padding: PerAxis = defaults.conv.padding,
    output_padding: PerAxis = 0,
    groups: int = defaults.conv.groups,
    dilation: PerAxis = defaults.conv.dilation,
    *,
    padding_after: PerAxis | None = None,
) -> Array:
    """The transpose of `conv` in x, so the weight is (channels, output channels / groups, *window).

    `output_padding` lengthens the result, since a stride gives several sizes the same `conv` size.
    """
    geometry = map(_each, (stride, padding, padding_after, dilation))
    return _native.conv_transpose(x, weight, (bias, *geometry, groups), _each(output_padding))


def max_pool(
    x: ArrayLike,
    window: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = defaults.pool.padding,
    *,
    dilation: PerAxis = defaults.pool.dilation,
    ceil_mode: bool = False,
    padding_after: PerAxis | None = None,
) -> Array:
    """The largest in each window, which is never padding. Ties share the derivative equally.

    The stride is by default the window. `ceil_mode` keeps a last window that overhangs the end.
    """
    geometry = map(_each, (stride, padding, padding_after, dilation))
    return _native.max_pool(x, _each(window), (*geometry, ceil_mode, True))


def average_pool(
    x: ArrayLike,
    window: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = defaults.pool.padding,
    *,
    dilation: PerAxis = defaults.pool.dilation,
    ceil_mode: bool = False,
    count_padding: bool = defaults.pool.count_padding,
    padding_after: PerAxis | None = None,
) -> Array:
    """The mean of each window, as `max_pool` has them. Padding counts as zeros, or not at all."""
    geometry = map(_each, (stride, padding, padding_after, dilation))
    return _native.average_pool(x, _each(window), (*geometry, ceil_mode, count_padding))


def layer_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    eps: float = defaults.norm.eps,
) -> Array:
    """(x - mean) / sqrt(variance + eps) * scale + bias, over `axis`."""
    return _native.layer_norm(x, (scale, bias, eps), axis)


def rms_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: Axes = -1,
    eps: float = defaults.norm.eps,
) -> Array:
    """`layer_norm` without subtracting the mean."""
    return _native.rms_norm(x, (scale, bias, eps), axis)


def group_norm(
    x: ArrayLike,
    groups: int,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = defaults.norm.eps,
) -> Array:
    """Normalises each sample's groups of channels. The scale and bias have one for each channel."""
    return _native.group_norm(x, groups, (scale, bias, eps))


def instance_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    eps: float = defaults.norm.eps,
) -> Array:
    """Normalises each channel of each sample."""
    return _native.instance_norm(x, (scale, bias, eps))


class RunningStatistics(NamedTuple):
    """One number for each channel. They usually start as zeros and ones."""

    mean: ArrayLike
    variance: ArrayLike


def batch_norm(
    x: ArrayLike,
    running: RunningStatistics,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    training: bool = defaults.batch_norm.training,
    momentum: float = defaults.batch_norm.momentum,
    eps: float = defaults.batch_norm.eps,
) -> tuple[Array, RunningStatistics]:
    """Normalises over all axes but the channels, and also gives the new running statistics.

    In training it uses the batch's own statistics, whose share in the new ones is `momentum`.
    """
    if not isinstance(running, tuple | list) or len(running) != 2:
        message = "batch_norm takes its statistics second; pass RunningStatistics(mean, variance)"
        raise errors.located(errors.TypeError, message)
    y, *moved = _native.batch_norm(x, running, (scale, bias, eps, training, momentum))
    return y, RunningStatistics(*moved)


def softmax(x: ArrayLike, axis: Axes = -1) -> Array:
    """exp(x) over its sum along `axis`, without overflow."""
    return _native.softmax(x, axis)


def log_softmax(x: ArrayLike, axis: Axes = -1) -> Array:
    """The logarithm of `softmax`, without underflow."""
    return _native.log_softmax(x, axis)
