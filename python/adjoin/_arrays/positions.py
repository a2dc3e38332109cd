"""Functions that give arrays of positions, to index with."""

from collections.abc import Callable, Sequence
from typing import Any

from adjoin._arrays.conversion import index_array
from adjoin._arrays.creation import arange, ones
from adjoin._arrays.sorting import nonzero
from adjoin._base import dtypes
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, DTypeLike, ShapeLike, Size
from adjoin._core import Array, library

__all__ = [
    "argwhere", "diag_indices", "diag_indices_from", "flatnonzero", "indices", "ix_",
    "mask_indices", "ravel_multi_index", "tril_indices", "tril_indices_from", "triu_indices",
    "triu_indices_from", "unravel_index",
]  # fmt: skip


def as_positions(x: ArrayLike) -> ArrayLike:
    """An empty list stands for integers here, not for floats."""
    return index_array(x) if isinstance(x, Sequence) else x


def index_mode(mode: str) -> int:
    return choose("mode", mode, {"raise": 0, "wrap": 1, "clip": 2})


def _element_order(order: str) -> int:
    return choose("order", order, {"C": 0, "F": 1})


def argwhere(
    a: ArrayLike, *, size: Size | None = None, fill_value: ArrayLike | None = None
) -> Array:
    """`nonzero` as a matrix, with a row for each element."""
    return library.argwhere(a, (size, fill_value))


def flatnonzero(
    a: ArrayLike, *, size: Size | None = None, fill_value: ArrayLike | None = None
) -> Array:
    """`nonzero` of the flattened array."""
    return library.flatnonzero(a, (size, fill_value))


def indices(dimensions: Sequence[Size], dtype: DTypeLike = None, sparse: bool = False) -> Any:
    """The position along each axis of each element of a grid, stacked or else as `ix_` has them."""
    chosen = dtypes.int64 if dtype is None else dtype
    if sparse:
        return ix_(*(arange(size, dtype=chosen) for size in dimensions))
    return library.indices(dimensions, chosen)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Each vector along an axis of its own, so that together they index a block."""
    return tuple(library.ix_(map(as_positions, args)))


def diag_indices(n: Size, ndim: int = 2) -> tuple[Array, ...]:
    """The positions of the main diagonal of an array with `ndim` axes of size `n`."""
    return tuple(library.diag_indices(n, ndim))


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """`diag_indices` for an array's shape."""
    return tuple(library.diag_indices_from(arr))


def tril_indices(n: Size, k: int = 0, m: Size | None = None) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `tril` keeps of an `n` by `m` matrix."""
    return tuple(library.tril_indices(n, k, m))


def triu_indices(n: Size, k: int = 0, m: Size | None = None) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `triu` keeps of an `n` by `m` matrix."""
    return tuple(library.triu_indices(n, k, m))


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for a matrix's shape."""
    return tuple(library.tril_indices_from(arr, k))


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for a matrix's shape."""
    return tuple(library.triu_indices_from(arr, k))


def mask_indices(
    n: Size, mask_func: Callable[[Array, int], ArrayLike], k: int = 0, *, size: Size | None = None
) -> tuple[Array, ...]:
    """`nonzero` of what a function such as `triu` makes of `ones((n, n))` and `k`."""
    return nonzero(mask_func(ones((n, n), dtypes.int64), k), size=size)


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | Array,
    dims: ShapeLike,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> Array:
    """Positions in the flattened array, from an array of positions for each axis.

    The mode is "raise", "wrap" or "clip", for all axes or for each.
    """
    modes = map(index_mode, [mode] if isinstance(mode, str) else mode)
    return library.ravel_multi_index(
        map(as_positions, multi_index), dims, modes, _element_order(order)
    )


def unravel_index(indices: ArrayLike, shape: ShapeLike, order: str = "C") -> tuple[Array, ...]:
    """The inverse of `ravel_multi_index`. A position outside the shape is an error."""
    return tuple(library.unravel_index(as_positions(indices), shape, _element_order(order)))
