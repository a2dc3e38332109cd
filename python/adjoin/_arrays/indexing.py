"""Reading and replacing parts of arrays. Every index is checked, unless a `mode` says otherwise."""

import math
from typing import Any

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._arrays.data_types import iinfo
from adjoin._base import errors
from adjoin._base.errors import choose, located
from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, library

__all__ = ["take", "take_along_axis", "window"]


_FAIL, _CLAMP, _DROP = range(3)


def _out_of_range(mode: str | None) -> int:
    modes = {None: _FAIL, "promise_in_bounds": _FAIL, "clip": _CLAMP, "drop": _DROP, "fill": _DROP}
    return choose("mode", mode, modes)


def _default_fill(x: Array) -> ArrayLike:
    """JAX's: a value that is unlikely to be taken for data."""
    if x.dtype.kind in "iu":
        return iinfo(x).min if x.dtype.kind == "i" else iinfo(x).max
    return True if x.dtype.kind == "b" else math.nan


def window(start: Size, length: Size) -> _core.Window:
    """An index for exactly `length` elements from a `start` that may be traced.

    They must all lie within the axis. Unlike a slice with traced bounds, it has a known length.
    """
    return _core.window(start, length)


def take(
    x: ArrayLike,
    indices: ArrayLike,
    /,
    axis: int | None = None,
    *,
    mode: str | None = None,
    fill_value: ArrayLike | None = None,
) -> Array:
    """`x` indexed along one axis, or else flattened.

    An index out of range is an error, unless `mode` is "fill", or NumPy's "clip" or "wrap".
    """
    if choose(
        "mode", mode, {None: True, "raise": True, "clip": False, "wrap": False, "fill": False}
    ):
        return library.take(x, indices, axis)
    source, along = (library.reshape(x, -1), 0) if axis is None else (as_operand(x), axis)
    if not -source.ndim <= along < source.ndim:
        raise located(errors.IndexError, f"axis {axis} is out of range for rank {source.ndim}")
    size = source.shape[along]
    if mode == "fill":
        key = (*[slice(None)] * (along % source.ndim), indices)
        return Selection(source, key).get(mode=mode, fill_value=fill_value)
    wide = library.add(indices, library.asarray(0, "int64"))
    return library.take(
        source, library.clip(wide, 0, size - 1) if mode == "clip" else wide % size, along
    )


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int = -1) -> Array:
    """`take` with other positions for each row. `indices` has the rank of `x`."""
    return library.take_along_axis(x, indices, axis)


class Selection:
    """What `x.at[key]` gives. Its methods return a new array and leave `x` as it is.

    A position out of range is an error. With `mode="clip"` it moves to the nearest element, and
    with `mode="drop"` its update is left out.
    """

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

        `mode="fill", fill_value=...` is JAX's way to say the same. `mode="clip"` reads the nearest
        element.
        """
        filler = fill_value if fill is None else fill
        if _out_of_range(mode) == _CLAMP:
            return library.get_clamped(self._array, self._key)
        if _out_of_range(mode) == _DROP and filler is None:
            filler = _default_fill(self._array)
        if filler is None:
            return self._array[self._key]
        return library.get(self._array, self._key, filler)

    def set(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Where a position repeats, the last write wins."""
        return library.set_at(self._array, self._key, values, _out_of_range(mode))

    def add(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Where a position repeats, all of its values are added."""
        return library.add_at(self._array, self._key, values, _out_of_range(mode))

    def subtract(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Where a position repeats, all of its values are subtracted."""
        return library.subtract_at(self._array, self._key, values, _out_of_range(mode))

    def multiply(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Where a position repeats, it is multiplied by all of its values."""
        return library.multiply_at(self._array, self._key, values, _out_of_range(mode))

    def min(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Each selected element becomes the smallest of itself and its values."""
        return library.min_at(self._array, self._key, values, _out_of_range(mode))

    def max(self, values: ArrayLike, *, mode: str | None = None) -> Array:
        """Each selected element becomes the largest of itself and its values."""
        return library.max_at(self._array, self._key, values, _out_of_range(mode))


class Selector:
    """What `x.at` gives."""

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Selection:
        return Selection(self._array, key)
