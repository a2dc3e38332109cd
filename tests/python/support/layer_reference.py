"""Convolution, pooling and norms in plain NumPy, one window at a time."""

import numpy as np


def each(value, rank):
    return (value,) * rank if isinstance(value, int) else tuple(value)


def windows(x, window, stride, padding, dilation, after, fill):
    """(batch, channels, *windows, taps)"""
    rank = x.ndim - 2
    window, stride, padding, dilation = (each(v, rank) for v in (window, stride, padding, dilation))
    after = padding if after is None else each(after, rank)
    padded = np.pad(x, [(0, 0), (0, 0), *zip(padding, after, strict=True)], constant_values=fill)
    reach = [(w - 1) * d + 1 for w, d in zip(window, dilation, strict=True)]
    every = np.lib.stride_tricks.sliding_window_view(padded, reach, range(2, x.ndim))
    chosen = every[(..., *(slice(None, None, step) for step in stride + dilation))]
    return chosen.reshape(*chosen.shape[: x.ndim], int(np.prod(window)))


def conv(x, weight, stride=1, padding=0, dilation=1, groups=1, padding_after=None):
    taps = windows(x, weight.shape[2:], stride, padding, dilation, padding_after, 0)
    parts = zip(np.split(taps, groups, 1), np.split(weight, groups), strict=True)
    products = [np.einsum("nc...t,oct->no...", a, w.reshape(*w.shape[:2], -1)) for a, w in parts]
    return np.concatenate(products, 1)


def max_pool(x, window, stride, padding=0, dilation=1, padding_after=None):
    return windows(x, window, stride, padding, dilation, padding_after, -np.inf).max(-1)


def average_pool(x, window, stride, padding=0, dilation=1, padding_after=None, count_padding=True):
    fill = 0 if count_padding else np.nan
    return np.nanmean(windows(x, window, stride, padding, dilation, padding_after, fill), -1)


def normalise(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
