"""Convolutions, and the many ways to write a stencil."""

from functools import partial

from everyday.inputs import f32, f64
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def conv(xp: Library, x: Array, w: Array) -> Array:
    return xp.conv(x, w)


def neighbours(u: Array) -> Array:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


def diffuse_by_rolling(xp: Library, start: Array) -> Array:
    def step(_: Array, u: Array) -> Array:
        around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
        return u + 0.1 * (around - 4 * u)

    return xp.fori_loop(0, 20, step, start)


def diffuse_by_padding(xp: Library, start: Array, mode: str = "constant") -> Array:
    def step(_: Array, u: Array) -> Array:
        return u + 0.1 * (neighbours(xp.pad(u, 1, mode=mode)) - 4 * u)

    return xp.fori_loop(0, 20, step, start)


def diffuse_by_joining(xp: Library, start: Array) -> Array:
    def step(_: Array, u: Array) -> Array:
        around = xp.concatenate([u[1:], u[:1]]) + xp.concatenate([u[-1:], u[:-1]])
        return u + 0.1 * (around - 2 * u)

    return xp.fori_loop(0, 100, step, start)


def relax_interior(xp: Library, start: Array) -> Array:
    return xp.fori_loop(0, 20, lambda _, u: u.at[1:-1, 1:-1].set(0.25 * neighbours(u)), start)


def laplacian_3d(xp: Library, u: Array) -> Array:
    return sum(xp.roll(u, shift, axis) for shift in (1, -1) for axis in range(3)) - 6 * u


KERNELS = [
    Kernel("conv2d_f64", conv, [f64(8, 32, 32, 32), f64(32, 32, 3, 3)]),
    Kernel("conv2d_f64_1ch", conv, [f64(1, 1, 256, 256), f64(1, 1, 7, 7)]),
    Kernel("conv1d_f64", conv, [f64(8, 64, 256), f64(64, 64, 5)]),
    Kernel("conv2d_f32", conv, [f32(8, 32, 32, 32), f32(32, 32, 3, 3)]),
    Kernel(
        "conv_depthwise", lambda xp, x, w: xp.conv(x, w, 32), [f32(4, 32, 32, 32), f32(32, 1, 3, 3)]
    ),
    Kernel("stencil_roll", diffuse_by_rolling, [f64(256, 256)]),
    Kernel("stencil_pad", diffuse_by_padding, [f64(256, 256)]),
    *(
        Kernel(f"stencil_{mode}", partial(diffuse_by_padding, mode=mode), [f64(256, 256)])
        for mode in ("edge", "reflect", "wrap")
    ),
    Kernel("stencil_at_set", relax_interior, [f64(256, 256)]),
    Kernel("stencil_concat", diffuse_by_joining, [f64(10000)]),
    Kernel("stencil_3d_roll", laplacian_3d, [f32(96, 96, 96)]),
]
