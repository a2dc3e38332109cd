"""NumPy's set functions and partial sorts.

With `size`, a set has that many entries whatever the data. It is cut off, or filled up with
`fill_value` or its first entry.
"""

from typing import Any

from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, library

__all__ = [
    "argpartition", "intersect1d", "isin", "partition", "setdiff1d", "setxor1d", "union1d",
    "unique",
]  # fmt: skip


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    size: Size | None = None,
    fill_value: ArrayLike | None = None,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or slices along an axis, which are always sorted.

    If asked, it also gives where each first occurs, the inverse, and the counts.
    """
    values, *rest = library.unique(ar, (axis, equal_nan, (size, fill_value)))
    wanted = (return_index, return_inverse, return_counts)
    extras = [part for part, is_wanted in zip(rest, wanted, strict=True) if is_wanted]
    return (values, *extras) if extras else values


def isin(
    element: ArrayLike, test_elements: ArrayLike, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Whether each element equals any of `test_elements`, or with `invert` none."""
    found = library.isin(element, test_elements)
    return ~found if invert else found


def intersect1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    return_indices: bool = False,
    *,
    size: Size | None = None,
    fill_value: ArrayLike | None = None,
) -> Any:
    """The sorted values that are in both, and if asked where each first occurs in the two."""
    parts = tuple(library.intersect1d(ar1, ar2, (size, fill_value)))
    return parts if return_indices else parts[0]


def union1d(
    ar1: ArrayLike, ar2: ArrayLike, *, size: Size | None = None, fill_value: ArrayLike | None = None
) -> Array:
    """The sorted values that are in either."""
    return library.union1d(ar1, ar2, (size, fill_value))


def setdiff1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: Size | None = None,
    fill_value: ArrayLike | None = None,
) -> Array:
    """The values of `ar1` that are not in `ar2`: sorted, or with `assume_unique` as they come."""
    if not assume_unique:
        return library.setdiff1d(ar1, ar2, (size, fill_value))
    return library.extract(~library.isin(ar1, ar2), ar1, (size, fill_value))


def setxor1d(
    ar1: ArrayLike,
    ar2: ArrayLike,
    assume_unique: bool = False,
    *,
    size: Size | None = None,
    fill_value: ArrayLike | None = None,
) -> Array:
    """The sorted values that are in only one of the two."""
    return library.setxor1d(ar1, ar2, (size, fill_value))


def partition(a: ArrayLike, kth: ArrayLike, axis: int | None = -1) -> Array:
    """An order with no larger element before position `kth`, and no smaller one after it."""
    return library.partition(library.reshape(a, -1) if axis is None else a, kth, axis or 0)


def argpartition(a: ArrayLike, kth: ArrayLike, axis: int | None = -1) -> Array:
    """The positions that `partition` takes its elements from."""
    return library.argpartition(library.reshape(a, -1) if axis is None else a, kth, axis or 0)
