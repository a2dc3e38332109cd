"""Products of arrays, and Fourier transforms."""

import functools
import string
from collections.abc import Sequence
from typing import Any

import jax

import adjoin as aj
from adjoin import Array
from adjoin.jax import _private
from adjoin.jax._refusals import Lack
from adjoin.jax._translate import Equation, rule

#: The type that the factors are rounded to, and that of their sum. A CPU has no other algorithms.
_ALGORITHMS = {
    "F16_F16_F16": (aj.float16, aj.float16),
    "F16_F16_F32": (aj.float16, aj.float32),
    "BF16_BF16_F32": (aj.bfloat16, aj.float32),
    "BF16_BF16_F32_X3": (aj.float32, aj.float32),
    "BF16_BF16_F32_X6": (aj.float32, aj.float32),
    "F32_F32_F32": (aj.float32, aj.float32),
    "F64_F64_F64": (aj.float64, aj.float64),
}


def widened_to(dtype: aj.DType, *operands: Array) -> list[Array]:
    """The factors of a product that has this type."""
    common = aj.result_type(dtype, *operands) if dtype.kind in "fcV" else dtype
    return [x.astype(common) for x in operands]


@rule("dot_general")
def _dot(
    equation: Equation,
    x: Array,
    y: Array,
    *,
    dimension_numbers: Any,
    precision: Any,
    preferred_element_type: Any,
) -> Array:
    dtype = equation.dtype
    if isinstance(precision, jax.lax.DotAlgorithm | jax.lax.DotAlgorithmPreset):
        name = getattr(precision, "name", "of its own")
        if name not in (*_ALGORITHMS, "DEFAULT"):
            raise Lack(f"dot_general with the algorithm {name}")
        if name in _ALGORITHMS:
            factors, dtype = _ALGORITHMS[name]
            x, y = x.astype(factors), y.astype(factors)
    if y.ndim == 1:
        x = equation.translation.by_columns(x)
    if x.ndim == 1:
        y = equation.translation.by_columns(y)
    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    left = string.ascii_letters[: x.ndim]
    paired = dict(zip((*y_summed, *y_batch), (*x_summed, *x_batch), strict=True))
    right = "".join(string.ascii_letters[paired.get(k, x.ndim + k)] for k in range(y.ndim))
    batch = "".join(left[k] for k in x_batch)
    free = "".join(letter for letter in left + right if (letter in left) != (letter in right))
    return aj.einsum(f"{left},{right}->{batch}{free}", *widened_to(dtype, x, y))


@rule("ragged_dot_general")
def _ragged_dot(equation: Equation, *operands: Array, **params: Any) -> list[Array]:
    function = functools.partial(_private.lax._ragged_dot_general_impl, **params)
    return equation.expand(function, *operands)


@rule("fft")
def _fft(equation: Equation, x: Array, *, fft_type: Any, fft_lengths: Sequence[int]) -> Array:
    if 0 in equation.shape or x.size == 0:
        return aj.zeros(equation.shape, equation.dtype)
    transform = getattr(aj.fft, f"{jax.lax.FftType(fft_type).name.lower()}n")
    result: Array = transform(x, s=fft_lengths, axes=tuple(range(-len(fft_lengths), 0)))
    return result
