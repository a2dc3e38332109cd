"""Reading and replacing parts of arrays. Every index is checked."""

from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, library

__all__ = ["take", "take_along_axis", "window"]


def window(start: Size, length: Size) -> _core.Window:
    """An index for exactly `length` elements from a `start` that may be traced.

    They must all lie within the axis. Unlike a slice with traced bounds, it has a known length.
    """
    return _core.window(start, length)


def take(x: ArrayLike, indices: ArrayLike, /, axis: int | None = None) -> Array:
    """`x` indexed along one axis, or else flattened."""
    return library.take(x, indices, axis)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int = -1) -> Array:
    """`take` with other positions for each row. `indices` has the rank of `x`."""
    return library.take_along_axis(x, indices, axis)


class Selection:
    """What `x.at[key]` gives. Its methods return a new array and leave `x` as it is."""

    __slots__ = ("_array", "_key")

    def __init__(self, array: Array, key: Any) -> None:
        self._array = array
        self._key = key

    def get(
        self,
        *,
        fill: ArrayLike | None = None,
        mode: str | None = None,
        fill_value: ArrayLike | None = None,
    ) -> Array:
        """`x[key]`, or the scalar `fill` where a position is out of range.

        `mode="fill", fill_value=...` is JAX's way to say the same.
        """
        filler = fill_value if fill is None else fill
        if mode is not None and (mode != "fill" or filler is None):
            message = "the only mode is 'fill', with a fill_value; to clamp an index, use aj.clip"
            raise located(errors.ValueError, message)
        if filler is None:
            return self._array[self._key]
        return library.get(self._array, self._key, filler)

    def set(self, values: ArrayLike) -> Array:
        """Where a position repeats, the last write wins."""
        return library.set_at(self._array, self._key, values)

    def add(self, values: ArrayLike) -> Array:
        """Where a position repeats, all of its values are added."""
        return library.add_at(self._array, self._key, values)

    def subtract(self, values: ArrayLike) -> Array:
        """Where a position repeats, all of its values are subtracted."""
        return library.subtract_at(self._array, self._key, values)

    def multiply(self, values: ArrayLike) -> Array:
        """Where a position repeats, it is multiplied by all of its values."""
        return library.multiply_at(self._array, self._key, values)

    def min(self, values: ArrayLike) -> Array:
        """Each selected element becomes the smallest of itself and its values."""
        return library.min_at(self._array, self._key, values)

    def max(self, values: ArrayLike) -> Array:
        """Each selected element becomes the largest of itself and its values."""
        return library.max_at(self._array, self._key, values)


class Selector:
    """What `x.at` gives."""

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Selection:
        return Selection(self._array, key)
