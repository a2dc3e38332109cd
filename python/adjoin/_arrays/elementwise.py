"""Element-wise functions. Operands broadcast as in NumPy, and types are promoted as in JAX."""

from collections.abc import Callable
from typing import TypeVar

from adjoin._base.typing import ArrayLike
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
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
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
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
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
    "trunc",
    "where",
]  # fmt: skip

F = TypeVar("F", bound=Callable[..., Array])


def _named(function: F, name: str, doc: str) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _unary(name: str, doc: str) -> Callable[[ArrayLike], Array]:
    def function(x: ArrayLike, /) -> Array:
        return native(x)

    native: Callable[..., Array] = getattr(library, name)
    return _named(function, name, doc)


def _binary(name: str, doc: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    def function(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return native(x1, x2)

    native: Callable[..., Array] = getattr(library, name)
    return _named(function, name, doc)


abs = _unary("abs", "The magnitude, with slope 0 at 0.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`.")
sign = _unary("sign", "-1, 0 or 1, or NaN for NaN.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
square = _unary("square", "`x * x`.")
reciprocal = _unary("reciprocal", "`1 / x`.")
sqrt = _unary("sqrt", "The square root.")
exp = _unary("exp", "e to the power `x`.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
cbrt = _unary("cbrt", "The cube root, which is negative where `x` is.")
log10 = _unary("log10", "The logarithm to base 10.")
sin = _unary("sin", "The sine.")
cos = _unary("cos", "The cosine.")
tan = _unary("tan", "The tangent.")
asin = _unary("asin", "The inverse sine.")
acos = _unary("acos", "The inverse cosine.")
atan = _unary("atan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
floor = _unary("floor", "Rounds down.")
ceil = _unary("ceil", "Rounds up.")
trunc = _unary("trunc", "Rounds towards zero.")
round = _unary("round", "Rounds to the nearest integer, and ties to the even one.")
relu = _unary("relu", "`maximum(x, 0)`, with slope 0 at 0.")
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-x))`, without overflow in its derivatives.")
erf = _unary("erf", "The error function.")
erfc = _unary("erfc", "`1 - erf(x)`, accurate in the tail.")
ndtr = _unary("ndtr", "The standard normal distribution function.")
ndtri = _unary("ndtri", "The inverse of `ndtr`.")
lgamma = _unary("lgamma", "`log(abs(gamma(x)))`.")
digamma = _unary("digamma", "The derivative of `lgamma`.")
isnan = _unary("isnan", "Whether it is NaN.")
isinf = _unary("isinf", "Whether it is infinite.")
isfinite = _unary("isfinite", "Whether it is neither infinite nor NaN.")
logical_not = _unary("logical_not", "Whether it is zero.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")

add = _binary("add", "`x1 + x2`.")
subtract = _binary("subtract", "`x1 - x2`.")
multiply = _binary("multiply", "`x1 * x2`.")
divide = _binary("divide", "`x1 / x2`, which is always a float.")
floor_divide = _binary("floor_divide", "`x1 // x2`. An integer divisor of 0 is an error.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
pow = _binary("pow", "`x1 ** x2`. With integers, a negative exponent is an error.")
minimum = _binary("minimum", "The smaller. NaN wins, and a tie shares the derivative.")
maximum = _binary("maximum", "The larger. NaN wins, and a tie shares the derivative.")
atan2 = _binary("atan2", "The angle of the point (`x2`, `x1`).")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, without overflow.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.")
copysign = _binary("copysign", "The magnitude of `x1` with the sign of `x2`.")
nextafter = _binary("nextafter", "The float next to `x1` towards `x2`.")
equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
logical_and = _binary("logical_and", "Whether neither is zero.")
logical_or = _binary("logical_or", "Whether either is not zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is not zero.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")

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


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1` where the condition holds, and elsewhere `x2`.

    Both are evaluated, but the side not taken contributes exactly zero to a derivative.
    """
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
