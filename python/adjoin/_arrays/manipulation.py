"""Functions that rearrange elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._base import errors
from adjoin._base.errors import choose, located
from adjoin._base.typing import ArrayLike, Axes, Positions, ShapeLike, Size
from adjoin._core import Array, library

__all__ = [
    "atleast_1d", "atleast_2d", "broadcast_arrays", "broadcast_to", "concat", "concatenate",
    "diagonal", "expand_dims", "flip", "hstack", "matrix_transpose", "moveaxis", "ndim", "pad",
    "permute_dims", "ravel", "repeat", "reshape", "roll", "shape", "size", "split", "squeeze",
    "stack", "swapaxes", "tile", "transpose", "unstack", "vstack",
]  # fmt: skip


def _resolve_axes(axes: Positions, rank: int) -> list[int]:
    listed = list(axes) if isinstance(axes, Sequence) else [axes]
    for axis in listed:
        if not -rank <= axis < rank:
            raise located(errors.IndexError, f"axis {axis} is out of range for rank {rank}")
    resolved = [axis % rank for axis in listed]
    if len(set(resolved)) < len(resolved):
        raise located(errors.ValueError, f"the axes {axes} name one twice; keep one")
    return resolved


def shape(x: ArrayLike, /) -> tuple[Size, ...]:
    """The shape of an array, a number or nested lists."""
    return as_operand(x).shape


def ndim(x: ArrayLike, /) -> int:
    """The number of axes of an array, a number or nested lists."""
    return as_operand(x).ndim


def size(x: ArrayLike, /) -> Any:
    """The number of elements of an array, a number or nested lists."""
    return as_operand(x).size


def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """The same elements in row-major order. One size may be -1, for whatever is left."""
    return library.reshape(x, shape)


def ravel(x: ArrayLike, /) -> Array:
    """The elements as a vector, in row-major order."""
    return library.reshape(x, -1)


def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """`x`, repeated along new leading axes and those of size 1."""
    return library.broadcast_to(x, shape)


def broadcast_arrays(*arrays: ArrayLike) -> list[Array]:
    """The arrays, broadcast to one shape."""
    return list(library.broadcast_arrays(arrays))


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """Axis k of the result is axis `axes[k]` of `x`."""
    return library.permute_dims(x, axes)


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """`permute_dims`, which by default reverses the axes."""
    return permute_dims(x, tuple(range(ndim(x))[::-1]) if axes is None else axes)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swaps the last two axes."""
    return library.matrix_transpose(x)


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """Swaps two axes."""
    return library.swapaxes(x, axis1, axis2)


def moveaxis(x: ArrayLike, source: Positions, destination: Positions, /) -> Array:
    """Moves axes to new places. The others keep their order."""
    rank = ndim(x)
    sources, destinations = _resolve_axes(source, rank), _resolve_axes(destination, rank)
    if len(sources) != len(destinations):
        raise located(errors.ValueError, "moveaxis needs one destination for each source")
    order = [axis for axis in range(rank) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


def expand_dims(x: ArrayLike, /, axis: Positions = 0) -> Array:
    """Adds axes of size 1, at these places of the result."""
    result = as_operand(x)
    added = len(axis) if isinstance(axis, Sequence) else 1
    for place in sorted(_resolve_axes(axis, result.ndim + added)):
        result = library.expand_dims(result, place)
    return _core.independent(result)


def atleast_1d(x: ArrayLike, /) -> Array:
    """`x`, with an axis added if it is a scalar."""
    return broadcast_to(x, shape(x) or (1,))


def atleast_2d(x: ArrayLike, /) -> Array:
    """`x`, with leading axes added if it has fewer than two."""
    return broadcast_to(x, (1,) * (2 - ndim(x)) + shape(x))


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """Removes axes of size 1: those named, or else all."""
    return library.squeeze(x, axis)


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """Reverses the elements along the axes named, or else all."""
    return library.flip(x, axis)


def roll(x: ArrayLike, /, shift: ArrayLike, axis: Axes = None) -> Array:
    """Shifts elements, wrapping around. Without an axis, along the flattened array."""
    return library.roll(x, shift, axis)


def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Removes two axes, and appends the diagonal that lies `offset` places above their main one."""
    return library.diagonal(x, offset, axis1, axis2)


def concat(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Array:
    """Joins arrays along an existing axis. With None, they are flattened first."""
    if axis is None:
        return library.concat([ravel(array) for array in arrays], 0)
    return library.concat(arrays, axis)


concatenate = concat


def stack(arrays: Sequence[ArrayLike], /, axis: int = 0) -> Array:
    """Joins arrays along a new axis."""
    return library.stack(arrays, axis)


def hstack(arrays: Sequence[ArrayLike], /) -> Array:
    """`concat` along the second axis, or the first for vectors and scalars."""
    return library.hstack(arrays)


def vstack(arrays: Sequence[ArrayLike], /) -> Array:
    """`concat` along the first axis, with vectors and scalars as rows."""
    return library.vstack(arrays)


def unstack(x: ArrayLike, /, axis: int = 0) -> tuple[Array, ...]:
    """The inverse of `stack`."""
    return tuple(library.unstack(x, axis))


def split(x: ArrayLike, /, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """That many parts of equal size, or the parts before, between and after these positions."""
    cut = library.split_evenly if ndim(indices_or_sections) == 0 else library.split_at
    return list(cut(x, indices_or_sections, axis))


def tile(x: ArrayLike, repetitions: ShapeLike, /) -> Array:
    """The whole array, repeated along each of its last axes."""
    return library.tile(x, repetitions)


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Array:
    """Repeats each element `repeats` times. Without an axis, it flattens the array first."""
    return library.repeat(x, repeats, axis)


def pad(
    x: ArrayLike, /, pad_width: Any, mode: str = "constant", *, constant_values: ArrayLike = 0
) -> Array:
    """Adds elements at the ends of each axis.

    `pad_width` is one width, one pair (before, after), or a pair for each axis. The modes are
    "constant", "edge", "reflect", "symmetric" and "wrap", as in NumPy.
    """
    modes = {"constant": 0, "edge": 1, "reflect": 2, "symmetric": 3, "wrap": 4}
    options = (choose("mode", mode, modes), constant_values)
    return library.pad(x, _width_pairs(pad_width), options)


def _width_pairs(widths: Any) -> list[tuple[Size, Size]]:
    def is_list(item: Any) -> bool:
        return isinstance(item, Sequence) or (isinstance(item, np.ndarray) and item.ndim > 0)

    listed = widths if is_list(widths) else [widths]
    rows = listed if any(map(is_list, listed)) or len(listed) == 0 else [listed]
    if not all(is_list(row) and len(row) in (1, 2) for row in rows):
        message = "pad_width must be a width, a pair (before, after), or a pair for each axis"
        raise located(errors.ValueError, message)
    return [(row[0], row[-1]) for row in rows]
