"""Element-wise functions, on arrays that are long enough to hide the call."""

from collections.abc import Callable

import numpy as np

from everyday.inputs import (
    Input,
    cast,
    f32,
    f64,
    integers,
    mapped,
    scaled,
)
from everyday.kernel import Kernel
from everyday.libraries import Array

N = 300000


def call(name: str) -> Callable[..., Array]:
    return lambda xp, *arguments: getattr(xp, name)(*arguments)


def positive(source: Input) -> Input:
    return mapped(lambda x: np.abs(x) + 0.1, source)


IN_F32 = ("tan", "arctan", "arcsinh", "sinh", "log2", "log10", "sin", "lgamma")
IN_F64 = ("tan", "arctan", "cosh", "log2")
KERNELS = [
    *(Kernel(f"{name}_f32", call(name), [positive(f32(N))]) for name in IN_F32),
    *(Kernel(f"{name}_f64", call(name), [positive(f64(N))]) for name in IN_F64),
    Kernel("arccos_f32", call("arccos"), [scaled(mapped(np.tanh, f32(N)), 0.99)]),
    Kernel("atan2_f32", call("arctan2"), [f32(N), f32(N)]),
    Kernel("hypot_f32", call("hypot"), [f32(N), f32(N)]),
    Kernel("pow_f32", lambda xp, a, b: a**b, [positive(f32(N)), f32(N)]),
    Kernel("mod_f64", lambda xp, a: a % 0.7, [scaled(f64(N), 10)]),
    Kernel(
        "int_divmod",
        lambda xp, a, b: a // b + a % b,
        [integers(10**6, N), mapped(lambda x: x + 1, integers(100, N))],
        has_gradient=False,
    ),
    Kernel(
        "f16_elementwise", lambda xp, a, b: xp.tanh(a) * b + a, [cast(f32(500000), np.float16)] * 2
    ),
]
