"""Arithmetic, maths, comparisons and choices."""

import functools
import math
import operator
from typing import Any

import jax
from jax.extend.core import Literal

import adjoin as aj
from adjoin import Array
from adjoin.jax import _private
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._translate import Equation, direct, rule

# fmt: off
direct(
    acos=aj.acos, acosh=aj.acosh, add=aj.add, add_any=aj.add, asin=aj.asin, asinh=aj.asinh,
    atan=aj.atan, atanh=aj.atanh, cbrt=aj.cbrt, ceil=aj.ceil, complex=aj.complex, cos=aj.cos,
    cosh=aj.cosh, eq=aj.equal, exp=aj.exp, exp2=aj.exp2, expm1=aj.expm1, floor=aj.floor, fma=aj.fma,
    imag=aj.imag, is_finite=aj.isfinite, log=aj.log, log1p=aj.log1p, log2=aj.log2, ne=aj.not_equal,
    neg=aj.negative, nextafter=aj.nextafter, real=aj.real, sin=aj.sin, sinh=aj.sinh,
    sqrt=aj.sqrt, square=aj.square, stop_gradient=aj.stop_gradient, sub=aj.subtract, tan=aj.tan,
    tanh=aj.tanh,
    exp2m1=lambda x: aj.where(abs(x) < 1, aj.expm1(x * math.log(2)), aj.exp2(x) - 1),
    log2p1=lambda x: aj.where(abs(x) < 0.5, aj.log1p(x) / math.log(2), aj.log2(1 + x)),
    logistic=lambda x: 1 / (1 + aj.exp(-x)) if is_complex(x) else aj.sigmoid(x),
    rsqrt=lambda x: 1 / aj.sqrt(x),
)
# fmt: on


def is_complex(x: Array) -> bool:
    return x.dtype.kind == "c"


def is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


@rule("sinpi", "cospi", "tanpi", "asinpi", "acospi", "atanpi", "atan2pi")
@with_jax_derivative
def _in_half_turns(equation: Equation, *operands: Array) -> list[Array]:
    function = _private.xla_rule(equation.source.primitive).args[0]

    def widened(*xs: Any) -> Any:
        return function(*(x.astype("float32") if x.dtype.itemsize < 4 else x for x in xs))

    return equation.expand(lambda *xs: widened(*jax.numpy.broadcast_arrays(*xs)), *operands)


@rule("mul")
def _mul(equation: Equation, x: Array, y: Array, *, out_dtype: Any = None) -> Array:
    return x * y if out_dtype is None else x.astype(equation.dtype) * y.astype(equation.dtype)


@rule("fmuladd")
def _fmuladd(_: Equation, x: Array, y: Array, z: Array, *, native_dtypes: Any = None) -> Array:
    return aj.fma(x, y, z)


@rule("conj")
def _conj(_: Equation, x: Array, *, input_dtype: Any) -> Array:
    return aj.conj(x)


@rule("abs")
def _abs(equation: Equation, x: Array) -> Array:
    if not equation.translation.is_open or is_complex(x) or is_integer(x):
        return abs(x)
    # JAX's slope at 0 is 1.
    return aj.where(x == 0, x - aj.stop_gradient(x), abs(x))


def _is_less(x: Array, y: Array) -> Array:
    """XLA orders complex numbers by their real parts, and then by their imaginary ones."""
    return aj.where(x.real == y.real, x.imag < y.imag, x.real < y.real) if is_complex(x) else x < y


def larger(x: Array, y: Array) -> Array:
    return aj.where(_is_less(y, x), x, y) if is_complex(x) else aj.maximum(x, y)


def smaller(x: Array, y: Array) -> Array:
    return aj.where(_is_less(x, y), x, y) if is_complex(x) else aj.minimum(x, y)


def _extreme(x: Array, y: Array, *, is_max: bool) -> Array:
    """With -0 below 0. The sum of two zeros is the larger, and its half shares the derivative."""
    chosen = (larger if is_max else smaller)(x, y)
    if x.dtype.kind in "biuc":
        return chosen
    return aj.where((x == 0) & (y == 0), (x + y if is_max else -(-x - y)) * 0.5, chosen)


@rule("max", "min")
def _max_or_min(equation: Equation, x: Array, y: Array) -> Array:
    is_max = equation.name == "max"
    for atom, known, other in zip(equation.source.invars, (x, y), (y, x), strict=True):
        if isinstance(atom, Literal) and not atom.aval.shape and not is_complex(x):
            # A tie gives our second operand, so the order alone settles the sign of a zero.
            wins_ties = (math.copysign(1, atom.val) > 0) == is_max
            return (larger if is_max else smaller)(*(other, known) if wins_ties else (known, other))
    return _extreme(x, y, is_max=is_max)


@rule("clamp")
@with_jax_derivative
def _clamp(_: Equation, low: Array, x: Array, high: Array) -> Array:
    return _extreme(_extreme(x, low, is_max=True), high, is_max=False)


def _quotient(x: Array, y: Array) -> Array:
    """Integers round towards zero, and a division by zero has all bits set."""
    if not is_integer(x):
        return x / y
    divisor = aj.where(y == 0, 1, y)
    floored = x // divisor
    is_below = (x % divisor != 0) & ((x < 0) != (divisor < 0))
    return aj.where(y == 0, ~aj.zeros((), x.dtype), aj.where(is_below, floored + 1, floored))


def _remainder(x: Array, y: Array) -> Array:
    return (
        aj.where(y == 0, x, aj.fmod(x, aj.where(y == 0, 1, y))) if is_integer(x) else aj.fmod(x, y)
    )


def _atan2(y: Array, x: Array) -> Array:
    if not is_complex(x):
        return aj.atan2(y, x)
    return -1j * aj.log((x + 1j * y) / aj.sqrt(x * x + y * y))


def _sign(x: Array) -> Array:
    if not is_complex(x):
        return aj.sign(x)
    size = aj.where(x == 0, 1, abs(x))
    return aj.complex(x.real / size, x.imag / size)


direct(sign=_sign, div=_quotient, rem=_remainder, atan2=_atan2)
direct(lt=_is_less, gt=lambda x, y: _is_less(y, x))
direct(le=lambda x, y: _is_less(x, y) | (x == y) if is_complex(x) else x <= y)
direct(ge=lambda x, y: _is_less(y, x) | (x == y) if is_complex(x) else x >= y)


@rule("pow")
def _pow(equation: Equation, x: Array, y: Array) -> Array:
    power = aj.pow(x, y.astype(x.dtype))
    # In JAX, 0**0 has no slope by its exponent.
    return aj.where((x == 0) & (y == 0), 1, power) if equation.translation.is_open else power


@rule("integer_pow")
def _integer_pow(_: Equation, x: Array, *, y: int) -> Array:
    factors = []
    for digit in reversed(f"{abs(y):b}"):
        factors += [x] * int(digit)
        x = aj.square(x)
    power = functools.reduce(operator.mul, factors) if factors else aj.ones_like(x)
    return _quotient(aj.ones_like(x), power) if y < 0 else power


@rule("round")
def _round(_: Equation, x: Array, *, rounding_method: Any) -> Array:
    if rounding_method == jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        return aj.round(x)
    whole = aj.trunc(x)
    return aj.where(abs(x - whole) >= 0.5, whole + aj.sign(x), whole)


@rule("convert_element_type")
def _convert(equation: Equation, x: Array, *, new_dtype: Any) -> Array:
    return (x if equation.dtype.kind == "c" or not is_complex(x) else x.real).astype(equation.dtype)


@rule("select_n")
def _select(equation: Equation, which: Array, *cases: Array) -> Array:
    if which.dtype == aj.bool and len(cases) == 2:
        return aj.where(which, cases[1], cases[0])
    chosen = cases[0]
    for k, case in enumerate(cases[1:], 1):
        chosen = aj.where(which >= k, case, chosen)
    return chosen
