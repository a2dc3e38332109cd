"""Choosing, removing, inserting and replacing elements. Each gives a new array."""

from collections.abc import Sequence
from typing import Any

from adjoin._arrays.conversion import as_operand
from adjoin._arrays.creation import arange
from adjoin._arrays.positions import as_positions, index_mode
from adjoin._arrays.samples import stacked
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Axes, Size
from adjoin._core import Array, library

__all__ = [
    "choose", "compress", "delete", "extract", "fill_diagonal", "insert", "piecewise", "place",
    "put", "put_along_axis", "select", "trim_zeros",
]  # fmt: skip


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    return library.select(condlist, choicelist, default)


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """For each element, the piece of the last condition that holds, or else an extra piece or 0.

    A piece is a number, or an element-wise function, which is called on the whole of `x`.
    """
    points = as_operand(x)
    if isinstance(condlist, Sequence):
        is_one = points.ndim > 0 and all(isinstance(entry, bool) for entry in condlist)
    else:
        is_one = as_operand(condlist).ndim <= points.ndim
    conditions = [condlist] if is_one else list(condlist)
    if len(funclist) - len(conditions) not in (0, 1):
        message = f"piecewise has {len(conditions)} conditions and {len(funclist)} pieces"
        raise located(errors.ValueError, message + "; give one for each, and at most one more")
    pieces = [
        library.full_like(points, piece(points, *args, **kw) if callable(piece) else piece, None)
        for piece in (*funclist, 0)[: len(conditions) + 1]
    ]
    return library.select(conditions[::-1], pieces[-2::-1], pieces[-1])


def choose(a: ArrayLike, choices: ArrayLike, *, mode: str = "raise") -> Array:
    """For each element of `a`, that of the choice with its number.

    The mode for a number with no choice is "raise", "wrap" or "clip".
    """
    return library.choose(as_positions(a), stacked(choices), index_mode(mode))


def compress(
    condition: ArrayLike,
    a: ArrayLike,
    axis: int | None = None,
    *,
    size: Size | None = None,
    fill_value: ArrayLike = 0,
) -> Array:
    """The slices along an axis at which a vector is not zero, or else the elements.

    With `size`, there are that many whatever the data, filled up with `fill_value`.
    """
    return library.compress(condition, a, axis, (size, fill_value))


def extract(
    condition: ArrayLike, arr: ArrayLike, *, size: Size | None = None, fill_value: ArrayLike = 0
) -> Array:
    """`compress` of the two flattened arrays."""
    return library.extract(condition, arr, (size, fill_value))


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Array:
    """Removes the slices that are all zero from the front ("f"), the back ("b") or both."""
    ends = errors.choose("trim", trim.lower(), {"f": 0, "b": 1, "fb": 2, "bf": 2})
    return library.trim_zeros(filt, ends, axis)


def _positions_along(x: ArrayLike, obj: ArrayLike | slice, axis: int | None) -> ArrayLike:
    if not isinstance(obj, slice):
        return as_positions(obj)
    array = as_operand(x)
    if axis is not None and not -array.ndim <= axis < array.ndim:
        raise located(errors.IndexError, f"axis {axis} is out of range for rank {array.ndim}")
    return arange(array.size if axis is None else array.shape[axis])[obj]


def delete(
    arr: ArrayLike,
    obj: ArrayLike | slice,
    axis: int | None = None,
    *,
    assume_unique_indices: bool = False,
) -> Array:
    """`arr` without the slices at some positions, in a slice, or where a mask is true.

    Without an axis it is flattened. The size of the result depends on the data if the positions are
    a mask, or a vector without `assume_unique_indices`.
    """
    are_distinct = bool(assume_unique_indices) or isinstance(obj, slice)
    return library.erase(arr, _positions_along(arr, obj, axis), axis, are_distinct)


def insert(
    arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None
) -> Array:
    """`arr` with `values` before the slices at some positions. Without an axis it is flattened."""
    return library.insert(arr, _positions_along(arr, obj, axis), values, axis)


def _require_copy(function: str, inplace: bool) -> None:
    if inplace:
        message = f"an Array is immutable; write x = aj.{function}(x, ...), without inplace"
        raise located(errors.ValueError, message)


def put(
    a: ArrayLike, ind: ArrayLike, v: ArrayLike, mode: str = "raise", *, inplace: bool = False
) -> Array:
    """A copy of `a` with `v`, repeated as needed, at these positions of the flattened array."""
    _require_copy("put", inplace)
    return library.put(a, as_positions(ind), v, index_mode(mode))


def place(arr: ArrayLike, mask: ArrayLike, vals: ArrayLike, *, inplace: bool = False) -> Array:
    """A copy of `arr` with `vals`, in turn and repeated as needed, where the mask is true."""
    _require_copy("place", inplace)
    return library.place(arr, mask, vals)


def fill_diagonal(
    a: ArrayLike, val: ArrayLike, wrap: bool = False, *, inplace: bool = False
) -> Array:
    """A copy of `a` with `val`, repeated as needed, on its main diagonal.

    With `wrap`, the diagonal of a tall matrix starts again after a gap of one row.
    """
    _require_copy("fill_diagonal", inplace)
    return library.fill_diagonal(a, val, bool(wrap))


def put_along_axis(
    arr: ArrayLike,
    indices: ArrayLike,
    values: ArrayLike,
    axis: int | None,
    *,
    inplace: bool = False,
) -> Array:
    """A copy of `arr` with `values` for the elements that `take_along_axis` reads."""
    _require_copy("put_along_axis", inplace)
    return library.put_along_axis(arr, as_positions(indices), values, axis)
