"""Gathers and scatters."""

import numpy as np

from everyday.inputs import f32, f64, integers, weights
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def segment_sum(xp: Library, a: Array, segments: Array) -> Array:
    return xp.zeros((1000, 64), a.dtype).at[segments].add(a)


def segment_max(xp: Library, a: Array, segments: Array) -> Array:
    return xp.full((1000, 16), -9.0, a.dtype).at[segments].max(a)


def histogram(xp: Library, a: Array, bins: Array) -> Array:
    return xp.zeros(256, a.dtype).at[bins].add(a)


def log_likelihoods(xp: Library, logits: Array, labels: Array) -> Array:
    return xp.take_along_axis(xp.log_softmax(logits), labels, axis=1)


def graph_layer(xp: Library, nodes: Array, w: Array, senders: Array, receivers: Array) -> Array:
    messages = xp.tanh(xp.concatenate([nodes[senders], nodes[receivers]], axis=1) @ w)
    return xp.zeros_like(nodes).at[receivers].add(messages)


def sample_image(xp: Library, image: Array, points: Array) -> Array:
    corner, fraction = xp.floor(points).astype(np.int32), points - xp.floor(points)
    row, column = corner[:, 0], corner[:, 1]
    return (
        image[row, column] * (1 - fraction[:, :1])
        + image[row + 1, column] * fraction[:, :1]
        + image[row, column + 1] * fraction[:, 1:]
    )


def distinct_places(generator: np.random.Generator) -> Array:
    return generator.permutation(200000)[:50000]


def points_in_image(generator: np.random.Generator) -> Array:
    return (generator.random((100000, 2)) * 254).astype(np.float32)


KERNELS = [
    Kernel("gather_1d", lambda xp, a, i: a[i], [f64(100000), integers(100000, 500000)]),
    Kernel("gather_columns", lambda xp, a, i: a[:, i], [f32(1024, 1024), integers(1024, 1024)]),
    Kernel("embedding", lambda xp, a, i: a[i], [f32(10000, 128), integers(10000, 64, 128)]),
    Kernel("segment_sum", segment_sum, [f32(20000, 64), integers(1000, 20000)]),
    Kernel("segment_max", segment_max, [f32(20000, 16), integers(1000, 20000)]),
    Kernel("histogram", histogram, [f32(500000), integers(256, 500000)]),
    Kernel(
        "scatter_set",
        lambda xp, a, values, i: a.at[i].set(values),
        [f64(200000), f64(50000), distinct_places],
    ),
    Kernel("take_along", log_likelihoods, [f32(512, 2000), integers(2000, 512, 1)]),
    Kernel(
        "gnn_layer", graph_layer, [f32(2000, 64), weights(128, 64), *[integers(2000, 10000)] * 2]
    ),
    Kernel("bilinear_sample", sample_image, [f32(256, 256, 3), points_in_image]),
]
