"""Reductions that leave NaN out. It contributes exactly zero to their derivatives."""

from adjoin._arrays.reductions import in_type, one_correction
from adjoin._base.typing import ArrayLike, Axes, DTypeLike
from adjoin._core import Array, library

__all__ = [
    "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmedian", "nanmin",
    "nanprod", "nanstd", "nansum", "nanvar",
]  # fmt: skip


def _ones_for_nan(a: ArrayLike, dtype: DTypeLike) -> ArrayLike:
    """A conversion to an integer type would turn NaN into 0."""
    return a if dtype is None else library.where(library.isnan(a), True, a)


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """`sum` of the elements that are not NaN."""
    return in_type(dtype, library.nansum, a, axis, keepdims, where)


def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """`prod` of the elements that are not NaN."""
    return in_type(dtype, library.nanprod, _ones_for_nan(a, dtype), axis, keepdims, where)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """`mean` of the elements that are not NaN, or NaN if there is none."""
    if dtype is None:
        return library.nanmean(a, axis, keepdims, where)
    wide = library.add(a, library.asarray(0, dtype))
    return library.astype(library.nanmean(wide, axis, keepdims, where), dtype)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """`var` of the elements that are not NaN."""
    return library.nanvar(a, axis, keepdims, one_correction(correction, ddof), where)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    *,
    correction: float = 0.0,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    """`std` of the elements that are not NaN."""
    return library.nanstd(a, axis, keepdims, one_correction(correction, ddof), where)


def nanmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element that is not NaN, or NaN if there is none."""
    return library.nanmax(a, axis, keepdims)


def nanmin(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element that is not NaN, or NaN if there is none."""
    return library.nanmin(a, axis, keepdims)


def nanargmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The first position of `nanmax`. A slice of only NaN is an error."""
    return library.nanargmax(a, axis, keepdims)


def nanargmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The first position of `nanmin`. A slice of only NaN is an error."""
    return library.nanargmin(a, axis, keepdims)


def nanmedian(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`median` of the elements that are not NaN."""
    return library.nanmedian(a, axis, keepdims)


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """`cumsum`, with NaN as 0."""
    return in_type(dtype, library.nancumsum, a, axis)


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    """`cumprod`, with NaN as 1."""
    return in_type(dtype, library.nancumprod, _ones_for_nan(a, dtype), axis)
