"""Operations on the bits of integers and floats."""

import math
import operator
from typing import Any

import adjoin as aj
from adjoin import Array
from adjoin.jax._translate import Equation, direct, rule


def _width(x: Array) -> int:
    return 8 * int(x.dtype.itemsize)


def _unsigned(x: Array) -> Array:
    return aj.bitcast(x, f"uint{_width(x)}")


def _signed(x: Array) -> Array:
    return aj.bitcast(x, f"int{_width(x)}")


def _shift_left(x: Array, count: Array) -> Array:
    return aj.where(_unsigned(count) < _width(x), x << (count & (_width(x) - 1)), 0)


def _shift_right_logical(x: Array, count: Array) -> Array:
    places = _unsigned(count)
    return aj.where(places < _width(x), _unsigned(x) >> (places & (_width(x) - 1)), 0)


def _shift_right_arithmetic(x: Array, count: Array) -> Array:
    return _signed(x) >> _signed(aj.minimum(_unsigned(count), _width(x) - 1))


def _leading_zeros(x: Array) -> Array:
    smeared = _unsigned(x)
    for power in range(_width(x).bit_length() - 1):
        smeared |= smeared >> (1 << power)
    return aj.bitwise_count(~smeared)


def _high_product(x: Array, y: Array) -> Array:
    if _width(x) < 64:
        wide = aj.int64 if x.dtype.kind == "i" else aj.uint64
        return (x.astype(wide) * y.astype(wide)) >> _width(x)
    a, b, low = _unsigned(x), _unsigned(y), 2**32 - 1
    first = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32)
    second = (a & low) * (b >> 32) + (first & low)
    high = (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)
    return high - aj.where(x < 0, b, 0) - aj.where(y < 0, a, 0)


def in_total_order(x: Array) -> Array:
    """Integers that are ordered as floats are with -0 below 0, and NaN at the ends."""
    if x.dtype.kind in "biu":
        return x
    bits = _signed(x)
    return aj.where(bits < 0, bits ^ aj.iinfo(bits).max, bits)


direct(**{"and": aj.bitwise_and, "or": aj.bitwise_or})
direct(**{"not": aj.bitwise_invert})
direct(
    xor=operator.xor,
    shift_left=_shift_left,
    shift_right_logical=_shift_right_logical,
    shift_right_arithmetic=_shift_right_arithmetic,
    population_count=lambda x: aj.bitwise_count(_unsigned(x)),
    clz=_leading_zeros,
    mulhi=_high_product,
    eq_to=lambda x, y: in_total_order(x) == in_total_order(y),
    le_to=lambda x, y: in_total_order(x) <= in_total_order(y),
    lt_to=lambda x, y: in_total_order(x) < in_total_order(y),
)


@rule("bitcast_convert_type")
def _bitcast(equation: Equation, x: Array, *, new_dtype: Any) -> Array:
    return aj.bitcast(aj.atleast_1d(x), equation.dtype).reshape(equation.shape)


def _rounded(x: Array, exponent_bits: int, mantissa_bits: int) -> Array:
    own_mantissa = round(-math.log2(aj.finfo(x).eps))
    own_exponent = _width(x) - 1 - own_mantissa
    if mantissa_bits >= own_mantissa and exponent_bits >= own_exponent:
        return x
    bits = _unsigned(x)
    if (dropped := own_mantissa - mantissa_bits) > 0:
        to_even = (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1)
        bits = ((bits + to_even) >> dropped) << dropped
    rounded = aj.bitcast(bits, x.dtype)
    if exponent_bits < own_exponent:
        bias = 2 ** (exponent_bits - 1) - 1
        size = abs(rounded)
        size = aj.where(
            size >= 2.0 ** (bias + 1), aj.inf, aj.where(size < 2.0 ** (1 - bias), 0, size)
        )
        rounded = aj.copysign(size, rounded)
    return aj.where(aj.isnan(x), x, rounded)


@rule("reduce_precision")
def _reduce_precision(
    equation: Equation, x: Array, *, exponent_bits: int, mantissa_bits: int
) -> Array:
    def rounded(x: Array) -> Array:
        return _rounded(x, exponent_bits, mantissa_bits)

    if not equation.translation.is_open:
        return rounded(x)
    # JAX rounds a cotangent as it does the value.
    custom = aj.custom_vjp(rounded)
    custom.defvjp(lambda x: (rounded(x), ()), lambda _, cotangent: (rounded(cotangent),))
    result: Array = custom(x)
    return result
