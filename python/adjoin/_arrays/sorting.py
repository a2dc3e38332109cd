"""Sorting, searching and sets. NaN counts as larger than any number.

The sizes of what `nonzero` and the set functions give depend on the data, so under `jit` they are
known only at run time.
"""

from collections.abc import Iterable
from typing import NamedTuple

from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, library

__all__ = [
    "argsort", "lexsort", "nonzero", "searchsorted", "sort", "sort_complex", "top_k", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def sort(
    x: ArrayLike, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Array:
    """The elements in order along an axis. The sort is always stable."""
    return library.sort(x, axis, bool(descending))


def argsort(
    x: ArrayLike, /, axis: int = -1, *, descending: bool = False, stable: bool = True
) -> Array:
    """The positions that `sort` takes its elements from."""
    return library.argsort(x, axis, bool(descending))


def top_k(operand: ArrayLike, k: Size, *, axis: int = -1) -> tuple[Array, Array]:
    """The `k` largest elements along an axis, largest first, and their positions.

    Of equal elements, the earlier comes first.
    """
    values, positions = library.top_k(operand, k, axis, True)
    return values, positions


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: str = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where the values `x2` would be inserted into the ascending vector `x1`, or `x1[sorter]`."""
    ascending = x1 if sorter is None else library.take(x1, sorter, 0)
    return library.searchsorted(ascending, x2, choose("side", side, {"left": 0, "right": 1}))


def lexsort(keys: Iterable[ArrayLike], axis: int = -1) -> Array:
    """`argsort` by the last key, with ties settled by the keys before it."""
    return library.lexsort(keys, axis)


def sort_complex(a: ArrayLike) -> Array:
    """Sorted by real part and then by imaginary part, along the last axis."""
    return library.sort_complex(a)


def nonzero(
    x: ArrayLike, /, *, size: Size | None = None, fill_value: ArrayLike | None = None
) -> tuple[Array, ...]:
    """The positions of the elements that are not zero: a vector for each axis.

    With `size`, each has that length whatever the data, and is filled up with `fill_value` or 0.
    """
    if size is None:
        return tuple(library.nonzero(x))
    return tuple(library.nonzero_padded(x, size, 0 if fill_value is None else fill_value))


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Each NaN is distinct."""
    return library.unique_values(x)


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """`unique_values`, and how often each occurs."""
    return UniqueCounts(*library.unique_counts(x))


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """`unique_values`, and for each element the position of its value."""
    return UniqueInverse(*library.unique_inverse(x))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """`unique_values`, where each first occurs, the inverse, and the counts."""
    return UniqueAll(*library.unique_all(x))
