"""Element-wise functions. Operands broadcast as in NumPy, and types are promoted as in JAX."""

from collections.abc import Callable
from typing import TypeVar, overload

from adjoin._arrays.sorting import nonzero
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, defaults, library

__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "allclose",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "around",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "clip",
    "copysign",
    "cos",
    "cosh",
    "digamma",
    "divide",
    "equal",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "invert",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "lgamma",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "nan_to_num",
    "ndtr",
    "ndtri",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "reciprocal",
    "relu",
    "remainder",
    "right_shift",
    "round",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
    "where",
]  # fmt: skip

F = TypeVar("F", bound=Callable[..., Array])


def _named(function: F, name: str, doc: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def unary(name: str, doc: str) -> Callable[[ArrayLike], Array]:
    def function(x: ArrayLike, /) -> Array:
        return native(x)

    native: Callable[..., Array] = getattr(library, name)
    return _named(function, name, doc)


def binary(name: str, doc: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    def function(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return native(x1, x2)

    native: Callable[..., Array] = getattr(library, name)
    return _named(function, name, doc)


abs = unary("abs", "The magnitude, with slope 0 at 0.")
negative = unary("negative", "`-x`.")
positive: Callable[[ArrayLike], Array] = unary("positive", "`+x`.")
sign = unary("sign", "-1, 0 or 1, or NaN for NaN.")
signbit = unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
square = unary("square", "`x * x`.")
reciprocal = unary("reciprocal", "`1 / x`.")
sqrt = unary("sqrt", "The square root.")
exp = unary("exp", "e to the power `x`.")
expm1 = unary("expm1", "`exp(x) - 1`, accurate near 0.")
log = unary("log", "The natural logarithm.")
log1p = unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = unary("log2", "The logarithm to base 2.")
cbrt = unary("cbrt", "The cube root, which is negative where `x` is.")
log10 = unary("log10", "The logarithm to base 10.")
sin = unary("sin", "The sine.")
cos = unary("cos", "The cosine.")
tan = unary("tan", "The tangent.")
asin = unary("asin", "The inverse sine.")
acos = unary("acos", "The inverse cosine.")
atan = unary("atan", "The inverse tangent.")
sinh = unary("sinh", "The hyperbolic sine.")
cosh = unary("cosh", "The hyperbolic cosine.")
tanh = unary("tanh", "The hyperbolic tangent.")
asinh = unary("asinh", "The inverse hyperbolic sine.")
acosh = unary("acosh", "The inverse hyperbolic cosine.")
atanh = unary("atanh", "The inverse hyperbolic tangent.")
floor = unary("floor", "Rounds down.")
ceil = unary("ceil", "Rounds up.")
trunc = unary("trunc", "Rounds towards zero.")
relu = unary("relu", "`maximum(x, 0)`, with slope 0 at 0.")
sigmoid = unary("sigmoid", "`1 / (1 + exp(-x))`, without overflow in its derivatives.")
erf = unary("erf", "The error function.")
erfc = unary("erfc", "`1 - erf(x)`, accurate in the tail.")
ndtr = unary("ndtr", "The standard normal distribution function.")
ndtri = unary("ndtri", "The inverse of `ndtr`.")
lgamma = unary("lgamma", "`log(abs(gamma(x)))`.")
digamma = unary("digamma", "The derivative of `lgamma`.")
isnan = unary("isnan", "Whether it is NaN.")
isinf = unary("isinf", "Whether it is infinite.")
isfinite = unary("isfinite", "Whether it is neither infinite nor NaN.")
logical_not = unary("logical_not", "Whether it is zero.")
bitwise_invert = unary("bitwise_invert", "`~x`.")

add = binary("add", "`x1 + x2`.")
subtract = binary("subtract", "`x1 - x2`.")
multiply = binary("multiply", "`x1 * x2`.")
divide = binary("divide", "`x1 / x2`, which is always a float.")
floor_divide = binary("floor_divide", "`x1 // x2`. An integer divisor of 0 is an error.")
remainder = binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
pow = binary("pow", "`x1 ** x2`. With integers, a negative exponent is an error.")
minimum = binary("minimum", "The smaller. NaN wins, and a tie shares the derivative.")
maximum = binary("maximum", "The larger. NaN wins, and a tie shares the derivative.")
atan2 = binary("atan2", "The angle of the point (`x2`, `x1`).")
hypot = binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow.")
logaddexp = binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.")
copysign = binary("copysign", "The magnitude of `x1` with the sign of `x2`.")
nextafter = binary("nextafter", "The float next to `x1` towards `x2`.")
equal = binary("equal", "`x1 == x2`.")
not_equal = binary("not_equal", "`x1 != x2`.")
less = binary("less", "`x1 < x2`.")
less_equal = binary("less_equal", "`x1 <= x2`.")
greater = binary("greater", "`x1 > x2`.")
greater_equal = binary("greater_equal", "`x1 >= x2`.")
logical_and = binary("logical_and", "Whether neither is zero.")
logical_or = binary("logical_or", "Whether either is not zero.")
logical_xor = binary("logical_xor", "Whether exactly one is not zero.")
bitwise_and = binary("bitwise_and", "`x1 & x2`.")
bitwise_or = binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_left_shift = binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_right_shift = binary("bitwise_right_shift", "`x1 >> x2`.")

# NumPy's names for them.
absolute = abs
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
arcsinh = asinh
arccosh = acosh
arctanh = atanh
power = pow
mod = remainder
true_divide = divide
invert = bitwise_not = bitwise_invert
left_shift = bitwise_left_shift
right_shift = bitwise_right_shift


def round(x: ArrayLike, /, decimals: int = 0) -> Array:
    """Rounds to a number of decimal places, which may be negative, and ties to the even digit."""
    return library.around(x, decimals)


around = round


@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
@overload
def where(
    condition: ArrayLike, /, *, size: Size | None = None, fill_value: ArrayLike | None = None
) -> tuple[Array, ...]: ...
def where(
    condition: ArrayLike,
    x1: ArrayLike | None = None,
    x2: ArrayLike | None = None,
    /,
    *,
    size: Size | None = None,
    fill_value: ArrayLike | None = None,
) -> Array | tuple[Array, ...]:
    """`x1` where the condition holds, and elsewhere `x2`. With only a condition, `nonzero`.

    Both are evaluated, but the side not taken contributes exactly zero to a derivative.
    """
    if x1 is None and x2 is None:
        return nonzero(condition, size=size, fill_value=fill_value)
    if x1 is None or x2 is None or size is not None or fill_value is not None:
        message = "where takes a condition with both sides, or a condition alone with its size"
        raise located(errors.TypeError, message + "; give one of the two")
    return library.where(condition, x1, x2)


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`x`, brought within the bounds that are given."""
    if min is None:
        return positive(x) if max is None else minimum(x, max)
    return maximum(x, min) if max is None else library.clip(x, min, max)


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: float = defaults.isclose.rtol,
    atol: float = defaults.isclose.atol,
    equal_nan: bool = False,
) -> Array:
    """`abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    return library.isclose(a, b, (rtol, atol, equal_nan))


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: float = defaults.isclose.rtol,
    atol: float = defaults.isclose.atol,
    equal_nan: bool = False,
) -> Array:
    """Whether `isclose` holds everywhere."""
    return library.allclose(a, b, (rtol, atol, equal_nan))


def nan_to_num(
    x: ArrayLike,
    /,
    *,
    nan: float = defaults.nan_to_num.nan,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Replaces NaN, and infinities by default with the largest and the lowest finite values."""
    return library.nan_to_num(x, (nan, posinf, neginf))
