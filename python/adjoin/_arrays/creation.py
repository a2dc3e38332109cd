"""Functions that make arrays."""

from adjoin._base import dtypes
from adjoin._base.devices import placed
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, DTypeLike, ShapeLike, Size
from adjoin._core import Array, library

__all__ = [
    "arange", "diag", "empty", "empty_like", "eye", "full", "full_like", "identity", "linspace",
    "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip


_BEYOND_ANY_AXIS = 2**60


def _or_float(dtype: DTypeLike) -> DTypeLike:
    return dtypes.float64 if dtype is None else dtype


def full(
    shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: object = None
) -> Array:
    """`fill_value`, broadcast to a shape."""
    return placed(library.full(shape, fill_value, dtype), device)


def zeros(shape: ShapeLike, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """An array of zeros, by default of float64."""
    return full(shape, 0, _or_float(dtype), device=device)


def ones(shape: ShapeLike, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """An array of ones, by default of float64."""
    return full(shape, 1, _or_float(dtype), device=device)


def empty(shape: ShapeLike, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """`zeros`, since an array cannot be filled in later."""
    return zeros(shape, dtype, device=device)


def full_like(
    x: ArrayLike, /, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: object = None
) -> Array:
    """`fill_value` in the shape of `x`, and by default in its type."""
    return placed(library.full_like(x, fill_value, dtype), device)


def zeros_like(x: ArrayLike, /, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """Zeros in the shape of `x`, and by default in its type."""
    return full_like(x, 0, dtype, device=device)


def ones_like(x: ArrayLike, /, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """Ones in the shape of `x`, and by default in its type."""
    return full_like(x, 1, dtype, device=device)


def empty_like(x: ArrayLike, /, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """`zeros_like`, since an array cannot be filled in later."""
    return zeros_like(x, dtype, device=device)


def arange(
    start: ArrayLike,
    /,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> Array:
    """The values from `start` up to but not including `stop`, or from 0 up to one bound."""
    bounds = (0, start) if stop is None else (start, stop)
    return placed(library.arange(*bounds, step, dtype), device)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: Size = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike = None,
    device: object = None,
) -> Array:
    """`num` evenly spaced values from one scalar to another."""
    if endpoint:
        return placed(library.linspace(start, stop, num, dtype), device)
    return placed(library.linspace(start, stop, num + 1, dtype)[:-1], device)


def eye(
    n_rows: Size,
    n_cols: Size | None = None,
    /,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: object = None,
) -> Array:
    """Ones on the diagonal that lies `k` places above the main one."""
    offset = max(-_BEYOND_ANY_AXIS, min(k, _BEYOND_ANY_AXIS))
    return placed(
        library.eye(n_rows, n_rows if n_cols is None else n_cols, offset, _or_float(dtype)), device
    )


def identity(n: Size, dtype: DTypeLike = None) -> Array:
    """The square `eye`."""
    return eye(n, dtype=dtype)


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """Matrices with zeros above the diagonal that lies `k` places above the main one."""
    return library.tril(x, k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """Matrices with zeros below the diagonal that lies `k` places above the main one."""
    return library.triu(x, k)


def diag(v: ArrayLike, /, k: int = 0) -> Array:
    """The matrix with a vector on a diagonal, or that diagonal of a matrix."""
    return library.diag(v, k)


def meshgrid(*arrays: ArrayLike, indexing: str = "xy") -> list[Array]:
    """Each vector, repeated along the axes of the others."""
    order = choose("indexing", indexing, {"xy": 0, "ij": 1})
    return list(library.meshgrid(arrays, order))
