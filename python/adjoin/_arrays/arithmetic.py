"""NumPy's other element-wise functions, and the bits of numbers."""

from adjoin._arrays.elementwise import binary, unary
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, DTypeLike, Size
from adjoin._core import Array, library

__all__ = [
    "array_equal", "array_equiv", "bitcast", "bitwise_count", "deg2rad", "degrees", "divmod",
    "exp2", "fabs", "float_power", "fma", "fmax", "fmin", "fmod", "frexp", "gcd", "heaviside",
    "iscomplex", "isneginf", "isposinf", "isreal", "lcm", "ldexp", "logaddexp2", "modf", "packbits",
    "rad2deg", "radians", "rint", "sinc", "spacing", "unpackbits",
]  # fmt: skip

rint = unary("rint", "`round`, as a float.")
fabs = unary("fabs", "`abs` of a real number, as a float.")
deg2rad = radians = unary("deg2rad", "Degrees in radians.")
rad2deg = degrees = unary("rad2deg", "Radians in degrees.")
exp2 = unary("exp2", "2 to the power `x`.")
sinc = unary("sinc", "`sin(pi * x) / (pi * x)`, with its value and derivatives at 0.")
spacing = unary("spacing", "The step to the next float away from zero.")
isneginf = unary("isneginf", "Whether it is -inf.")
isposinf = unary("isposinf", "Whether it is +inf.")
iscomplex = unary("iscomplex", "Whether the imaginary part is not zero.")
isreal = unary("isreal", "Whether the imaginary part is zero.")
bitwise_count = unary("bitwise_count", "The number of ones in the magnitude, as uint8.")

fmod = binary("fmod", "The remainder that has the sign of `x1`.")
gcd = binary("gcd", "The greatest common divisor of integers.")
lcm = binary("lcm", "The least common multiple of integers.")
fmax = binary("fmax", "The larger. A number wins over NaN.")
fmin = binary("fmin", "The smaller. A number wins over NaN.")
heaviside = binary("heaviside", "0 where `x1` is negative, `x2` where it is zero, and otherwise 1.")
float_power = binary("float_power", "`x1 ** x2` in float64 or complex128.")
logaddexp2 = binary("logaddexp2", "`log2(2**x1 + 2**x2)`, without overflow.")
ldexp = binary("ldexp", "`x1 * 2**x2` for an integer `x2`, rounded once.")
array_equiv = binary("array_equiv", "Whether the shapes broadcast, and the elements are equal.")

_BIT_ORDERS = {"big": 0, "little": 1}


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """`(x1 // x2, x1 % x2)`."""
    quotient, remainder = library.divmod(x1, x2)
    return quotient, remainder


def modf(x: ArrayLike, /) -> tuple[Array, Array]:
    """The fraction and the whole part, each with the sign of `x`."""
    fraction, whole = library.modf(x)
    return fraction, whole


def frexp(x: ArrayLike, /) -> tuple[Array, Array]:
    """`(m, e)` with `x == m * 2**e`, where `0.5 <= abs(m) < 1` unless `x` is 0, inf or NaN."""
    mantissa, exponent = library.frexp(x)
    return mantissa, exponent


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    """Whether the shapes and the elements are equal, as a bool scalar."""
    return library.array_equal(a1, a2, bool(equal_nan))


def bitcast(x: ArrayLike, dtype: DTypeLike, /) -> Array:
    """The same bytes as another type. If the widths differ, the last axis grows or shrinks.

    Derivatives pass only between a complex type and that of its parts.
    """
    return library.bitcast(x, dtype)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Each eight elements as the bits of a uint8. Without an axis, of the flattened array."""
    return library.packbits(a, axis, choose("bitorder", bitorder, _BIT_ORDERS))


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: Size | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each uint8: `count` of them, or if that is negative all but so many."""
    return library.unpackbits(a, axis, count, choose("bitorder", bitorder, _BIT_ORDERS))


def fma(x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, /) -> Array:
    """`x1 * x2 + x3`, rounded once."""
    return library.fma(x1, x2, x3)
