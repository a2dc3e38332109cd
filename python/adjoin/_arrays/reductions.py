"""Functions that combine elements along axes. Without an axis, they combine them all."""

from collections.abc import Callable
from typing import Any

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Axes, DTypeLike
from adjoin._core import Array, library

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum", "cumulative_prod",
    "cumulative_sum", "logsumexp", "max", "mean", "median", "min", "norm", "prod", "std", "sum",
    "var",
]  # fmt: skip


def _in_type(dtype: DTypeLike, function: Callable[..., Array], x: ArrayLike, *rest: Any) -> Array:
    if dtype is None:
        return function(x, *rest)
    return library.astype(function(library.astype(x, dtype), *rest), dtype)


def _one_correction(correction: float, ddof: float) -> float:
    if correction and ddof:
        raise located(errors.ValueError, "correction and ddof mean the same; give only one")
    return correction or ddof


def sum(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """The sum. Bool and narrow integers are widened to 64 bits, unless `dtype` is given."""
    return _in_type(dtype, library.sum, x, axis, keepdims)


def prod(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """The product, in the type that `sum` would have."""
    return _in_type(dtype, library.prod, x, axis, keepdims)


def mean(
    x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    """The arithmetic mean."""
    return _in_type(dtype, library.mean, x, axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest. Ties share the derivative equally, and an empty axis is an error."""
    return library.max(x, axis, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest. Ties share the derivative equally, and an empty axis is an error."""
    return library.min(x, axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether any element is not zero."""
    return library.any(x, axis, keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return library.all(x, axis, keepdims)


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))`, without overflow."""
    return library.logsumexp(x, axis, keepdims)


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
) -> Array:
    """The sum of squared deviations from the mean, over their number minus `correction`."""
    return library.var(x, axis, keepdims, _one_correction(correction, ddof))


def std(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The square root of `var`, with slope 0 at 0."""
    return library.std(x, axis, keepdims, _one_correction(correction, ddof))


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    """The running totals. `axis` may be left out only for a vector."""
    return _in_type(dtype, library.cumulative_sum, x, axis, bool(include_initial))


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """The running totals. Without an axis, along the flattened array."""
    return _in_type(dtype, library.cumsum, x, axis)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    """The running products. `axis` may be left out only for a vector."""
    return _in_type(dtype, library.cumulative_prod, x, axis, bool(include_initial))


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """The running products. Without an axis, along the flattened array."""
    return _in_type(dtype, library.cumprod, x, axis)
