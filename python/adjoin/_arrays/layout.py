"""NumPy's other ways to join, split and turn arrays."""

from collections.abc import Sequence
from typing import Any

from adjoin import _core
from adjoin._base import dtypes, errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, DTypeLike, ShapeLike, Size
from adjoin._core import Array, library

__all__ = [
    "append", "array_split", "atleast_3d", "block", "broadcast_shapes", "column_stack", "diagflat",
    "dsplit", "dstack", "fliplr", "flipud", "hsplit", "matvec", "resize", "rollaxis", "rot90",
    "tri", "vecmat", "vsplit",
]  # fmt: skip


def broadcast_shapes(*shapes: ShapeLike) -> tuple[Size, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return _core.broadcast_shapes(shapes)


def atleast_3d(x: ArrayLike, /) -> Array:
    """`x` with three axes or more. A vector gets the shape (1, n, 1), and a matrix (m, n, 1)."""
    return library.atleast_3d(x)


def resize(a: ArrayLike, new_shape: ShapeLike) -> Array:
    """The elements in row-major order, repeated or cut off to fill a shape."""
    return library.resize(a, new_shape)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """`concat` of the two. Without an axis, they are flattened."""
    return library.append(arr, values, axis)


def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """`concat` along the second axis, with vectors and scalars as columns."""
    return library.column_stack(tup)


def dstack(tup: Sequence[ArrayLike]) -> Array:
    """`concat` along the third axis, after `atleast_3d`."""
    return library.dstack(tup)


def block(arrays: ArrayLike) -> Array:
    """Joins nested lists of arrays: the innermost along the last axis, and so on outwards."""
    return library.block(arrays)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """`split`, but if the parts cannot be equal, the first ones are one longer."""
    return list(library.array_split(ary, indices_or_sections, axis))


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the first axis."""
    return list(library.vsplit(ary, indices_or_sections))


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or a vector's only one."""
    return list(library.hsplit(ary, indices_or_sections))


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return list(library.dsplit(ary, indices_or_sections))


def flipud(m: ArrayLike) -> Array:
    """`flip` along the first axis."""
    return library.flipud(m)


def fliplr(m: ArrayLike) -> Array:
    """`flip` along the second axis."""
    return library.fliplr(m)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Moves an axis to just before the one that is at `start`."""
    return library.rollaxis(a, axis, start)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """`k` quarter turns, from the first of two axes towards the second."""
    if len(axes) != 2:
        raise located(errors.ValueError, f"rot90 turns in a plane, not in {axes}; name two axes")
    return library.rot90(m, k, *axes)


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """`diag` of the flattened array."""
    return library.diagflat(v, k)


def tri(N: Size, M: Size | None = None, k: int = 0, dtype: DTypeLike = None) -> Array:
    """Ones on and below the diagonal that lies `k` places above the main one."""
    return library.tri(N, N if M is None else M, k, dtypes.float64 if dtype is None else dtype)


def matvec(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Matrices times vectors. The leading axes broadcast."""
    return library.matvec(x1, x2)


def vecmat(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Conjugated vectors times matrices. The leading axes broadcast."""
    return library.vecmat(x1, x2)
