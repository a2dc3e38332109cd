"""Functions that combine elements along axes. Without an axis, they combine them all.

`where` is a bool array that broadcasts to the shape of `x`. The elements that it leaves out
contribute exactly zero to derivatives, whatever their values.
"""

from collections.abc import Callable
from typing import Any, Literal, overload

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Axes, DTypeLike
from adjoin._core import Array, library

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "logsumexp", "max", "mean", "median", "min", "norm",
    "prod", "std", "sum", "var",
]  # fmt: skip


def in_type(dtype: DTypeLike, function: Callable[..., Array], x: ArrayLike, *rest: Any) -> Array:
    if dtype is None:
        return function(x, *rest)
    return library.astype(function(library.astype(x, dtype), *rest), dtype)


def one_correction(correction: float, ddof: float) -> float:
    if correction and ddof:
        raise located(errors.ValueError, "correction and ddof mean the same; give only one")
    return correction or ddof


def sum(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """The sum. Bool and narrow integers are widened to 64 bits, unless `dtype` is given."""
    if where is None:
        return in_type(dtype, library.sum, x, axis, keepdims)
    return in_type(dtype, library.masked_sum, x, where, axis, keepdims)


def prod(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """The product, in the type that `sum` would have."""
    if where is None:
        return in_type(dtype, library.prod, x, axis, keepdims)
    return in_type(dtype, library.masked_prod, x, where, axis, keepdims)


def mean(
    x: ArrayLike,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """The arithmetic mean."""
    if where is None:
        return in_type(dtype, library.mean, x, axis, keepdims)
    return in_type(dtype, library.masked_mean, x, where, axis, keepdims)


def _extreme(
    name: str,
    x: ArrayLike,
    axis: Axes,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike | None,
) -> Array:
    if initial is None:
        message = f"{name} has no value if `where` selects nothing; give it an initial value"
        raise located(errors.ValueError, message)
    masked: Callable[..., Array] = getattr(library, f"masked_{name}")
    return masked(x, True if where is None else where, initial, axis, keepdims)


def max(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike | None = None,
) -> Array:
    """The largest. Ties share the derivative equally.

    The scalar `initial` takes part too. Without it, an empty axis or a `where` is an error.
    """
    if initial is None and where is None:
        return library.max(x, axis, keepdims)
    return _extreme("max", x, axis, keepdims, initial, where)


def min(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike | None = None,
) -> Array:
    """The smallest. Ties share the derivative equally.

    The scalar `initial` takes part too. Without it, an empty axis or a `where` is an error.
    """
    if initial is None and where is None:
        return library.min(x, axis, keepdims)
    return _extreme("min", x, axis, keepdims, initial, where)


amax = max
amin = min


def any(
    x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike | None = None
) -> Array:
    """Whether any element is not zero."""
    if where is None:
        return library.any(x, axis, keepdims)
    return library.masked_any(x, where, axis, keepdims)


def all(
    x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike | None = None
) -> Array:
    """Whether no element is zero."""
    if where is None:
        return library.all(x, axis, keepdims)
    return library.masked_all(x, where, axis, keepdims)


@overload
def logsumexp(
    x: ArrayLike,
    /,
    axis: Axes = None,
    b: ArrayLike | None = None,
    *,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
    where: ArrayLike | None = None,
) -> Array: ...
@overload
def logsumexp(
    x: ArrayLike,
    /,
    axis: Axes = None,
    b: ArrayLike | None = None,
    *,
    keepdims: bool = False,
    return_sign: Literal[True],
    where: ArrayLike | None = None,
) -> tuple[Array, Array]: ...
def logsumexp(
    x: ArrayLike,
    /,
    axis: Axes = None,
    b: ArrayLike | None = None,
    *,
    keepdims: bool = False,
    return_sign: bool = False,
    where: ArrayLike | None = None,
) -> Array | tuple[Array, Array]:
    """`log(sum(b * exp(x)))`, without overflow.

    With `return_sign`, the logarithm of that sum's magnitude, and its sign.
    """
    if return_sign:
        size, sign = library.signed_logsumexp(x, True if b is None else b, axis, keepdims, where)
        return size, sign
    if b is not None:
        return library.weighted_logsumexp(x, b, axis, keepdims, where)
    if where is None:
        return library.logsumexp(x, axis, keepdims)
    return library.masked_logsumexp(x, where, axis, keepdims)


def norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The Euclidean norm, with slope 0 at 0. `linalg.norm` takes an order."""
    return library.norm(x, axis, keepdims)


def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The middle value, or NaN if there is a NaN."""
    return library.median(x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return library.count_nonzero(x, axis, keepdims)


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The first position of the largest, or of a NaN. Without an axis, in the flattened array."""
    return library.argmax(x, axis, keepdims)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The first position of the smallest, or of a NaN. Without an axis, in the flattened array."""
    return library.argmin(x, axis, keepdims)


def var(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """The sum of squared deviations from the mean, over their number minus `correction`."""
    if where is None:
        return library.var(x, axis, keepdims, one_correction(correction, ddof))
    return library.masked_var(x, where, axis, keepdims, one_correction(correction, ddof))


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """The square root of `var`, with slope 0 at 0."""
    if where is None:
        return library.std(x, axis, keepdims, one_correction(correction, ddof))
    return library.masked_std(x, where, axis, keepdims, one_correction(correction, ddof))


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    """The running totals. `axis` may be left out only for a vector."""
    return in_type(dtype, library.cumulative_sum, x, axis, bool(include_initial))


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """The running totals. Without an axis, along the flattened array."""
    return in_type(dtype, library.cumsum, x, axis)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    """The running products. `axis` may be left out only for a vector."""
    return in_type(dtype, library.cumulative_prod, x, axis, bool(include_initial))


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """The running products. Without an axis, along the flattened array."""
    return in_type(dtype, library.cumprod, x, axis)
