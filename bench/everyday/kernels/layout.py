"""Transposes, and other changes of layout."""

from collections.abc import Callable

from everyday.inputs import (
    f32,
    f64,
)
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def permute(*axes: int) -> Callable[..., Array]:
    return lambda xp, a: xp.transpose(a, axes) * 2


def patchify(xp: Library, images: Array) -> Array:
    patches = images.reshape(8, 3, 14, 16, 14, 16)
    return xp.transpose(patches, (0, 2, 4, 3, 5, 1)).reshape(8, 196, 768)


def upsample(xp: Library, images: Array) -> Array:
    return xp.repeat(xp.repeat(images, 2, axis=2), 2, axis=3)


KERNELS = [
    Kernel("transpose_2048", lambda xp, a: a.T + 1, [f32(2048, 2048)]),
    Kernel("transpose_1000_f64", lambda xp, a: a.T + a, [f64(1000, 1000)]),
    Kernel("permute_nchw_nhwc", permute(0, 2, 3, 1), [f32(16, 64, 32, 32)]),
    Kernel("permute_reverse", permute(2, 1, 0), [f32(128, 128, 128)]),
    Kernel("patchify", patchify, [f32(8, 3, 224, 224)]),
    Kernel("repeat_tile", upsample, [f32(8, 32, 32, 32)]),
]
