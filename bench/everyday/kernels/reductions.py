"""Reductions and cumulative functions, along each axis."""

from collections.abc import Callable

from everyday.inputs import (
    Input,
    f32,
    f64,
)
from everyday.kernel import Kernel
from everyday.libraries import Array, Library


def along_each_axis(name: str, rank: int, x: Input, has_gradient: bool = True) -> list[Kernel]:
    def along(axis: int) -> Callable[..., Array]:
        return lambda xp, a: getattr(xp, name)(a, axis=axis)

    return [Kernel(f"{name}_axis{axis}", along(axis), [x], has_gradient) for axis in range(rank)]


def layer_norm(xp: Library, a: Array) -> Array:
    return (a - a.mean(-1, keepdims=True)) / xp.sqrt(a.var(-1, keepdims=True) + 1e-5)


KERNELS = [
    *along_each_axis("sum", 3, f32(128, 128, 128)),
    *along_each_axis("max", 2, f32(1024, 1024)),
    *along_each_axis("argmax", 2, f32(1024, 1024), has_gradient=False),
    *along_each_axis("cumsum", 2, f32(1024, 1024)),
    *along_each_axis("softmax", 2, f32(1024, 1024)),
    *along_each_axis("var", 2, f64(1024, 1024)),
    Kernel("cumsum_1d", lambda xp, a: xp.cumsum(a), [f64(1000000)]),
    Kernel("cumprod_1d", lambda xp, a: xp.cumprod(1 + a * 1e-3), [f64(200000)]),
    Kernel("prod_axis1", lambda xp, a: xp.prod(1 + a * 1e-2, axis=1), [f64(1000, 500)]),
    Kernel("layernorm_short_rows", layer_norm, [f32(100000, 6)]),
]
