"""Matrix and tensor products."""

from collections.abc import Sequence

from adjoin._arrays.manipulation import diagonal
from adjoin._arrays.reductions import sum
from adjoin._base.typing import ArrayLike, DTypeLike, Positions
from adjoin._core import Array, library

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot", "trace", "vdot",
    "vecdot",
]  # fmt: skip


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`. A vector is a row on the left and a column on the right."""
    return library.matmul(x1, x2)


def dot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums over the last axis of `a` and the last but one of `b`, or its only one."""
    return library.dot(a, b)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    return library.dot(library.conj(library.reshape(a, -1)), library.reshape(b, -1))


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums over the last axis of each."""
    return library.inner(a, b)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of products of the flattened arrays."""
    return library.outer(x1, x2)


def kron(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The Kronecker product."""
    return library.kron(a, b)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The dot products of the vectors along an axis, with `x1` conjugated. The others broadcast."""
    return library.vecdot(x1, x2, axis)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors along an axis. The other axes broadcast."""
    return library.cross(x1, x2, axis)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[Positions] = 2) -> Array:
    """Sums over the last `axes` axes of `x1` and first of `x2`, or over a pair of lists of axes."""
    if not isinstance(axes, Sequence):
        return library.tensordot_count(x1, x2, axes)
    first, second = (each if isinstance(each, Sequence) else [each] for each in axes)
    return library.tensordot(x1, x2, first, second)


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = None) -> Array:
    """As NumPy's. It finds the cheapest order by itself, whatever `optimize` says."""
    return library.einsum(subscripts, operands)


def trace(
    x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None
) -> Array:
    """The sum of a `diagonal`."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype)
