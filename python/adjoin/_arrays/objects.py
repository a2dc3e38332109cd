"""NumPy's functions that are about Python's objects."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from adjoin import _core
from adjoin._arrays.conversion import as_operand, asarray
from adjoin._arrays.data_types import result_type
from adjoin._arrays.positions import indices
from adjoin._base import dtypes, errors
from adjoin._base.dtypes import to_dtype
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, DTypeLike, Size
from adjoin._core import Array

__all__ = [
    "array_repr", "array_str", "copy", "frombuffer", "fromfunction", "fromiter", "iscomplexobj",
    "isrealobj", "isscalar", "issubdtype", "iterable", "promote_types",
]  # fmt: skip


def copy(a: ArrayLike) -> Array:
    """The same elements in memory of their own.

    A slice keeps its whole source alive, and a `view` follows later changes to the memory that it
    borrows. Their copies do neither.
    """
    return _core.copy(a) if isinstance(a, Array) else asarray(a, copy=True)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[Size], *, dtype: DTypeLike = float, **kwargs: Any
) -> Any:
    """Calls a function once, with the `indices` of a grid along each axis."""
    return function(*indices(shape, dtype), **kwargs)


def _read(reader: Callable[..., Any], source: Any, dtype: DTypeLike, *rest: int) -> Array:
    numpy_type = to_dtype(dtype).dtype
    try:
        values = reader(source, numpy_type, *rest)
    except (TypeError, ValueError, OverflowError) as error:
        kind = errors.TypeError if isinstance(error, TypeError) else errors.ValueError
        message = f"{reader.__name__} cannot read this: {error}; check the type and the count"
        raise located(kind, message) from error
    return asarray(values)


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> Array:
    """A copy of `count` elements of a buffer, or of all, from `offset` bytes in."""
    return _read(np.frombuffer, buffer, dtype, count, offset)


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1) -> Array:
    """A vector of `count` numbers from an iterable, or of all."""
    return _read(np.fromiter, iter, dtype, count)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the element type is complex."""
    return to_dtype(as_operand(x).dtype).kind == "c"


def isrealobj(x: ArrayLike) -> bool:
    """Whether the element type is not complex."""
    return not iscomplexobj(x)


def isscalar(element: Any) -> bool:
    """Whether it is a number, a string, or an array with no axes."""
    if isinstance(element, Array | np.ndarray):
        return element.ndim == 0
    return isinstance(element, numbers.Number | np.generic | str | bytes)


def iterable(y: Any) -> bool:
    """Whether it can be iterated over, which an array can if it has an axis."""
    if isinstance(y, Array):
        return y.ndim > 0
    return bool(np.iterable(y))


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> bool:
    """Whether the first type is the second, or of a kind such as `numpy.floating`."""
    if dtypes.bfloat16 == arg2:
        return bool(dtypes.bfloat16 == arg1)
    if dtypes.bfloat16 == arg1:
        return any(arg2 is kind for kind in (np.floating, np.inexact, np.number, np.generic))
    return bool(np.issubdtype(arg1, arg2))


def promote_types(a: DTypeLike, b: DTypeLike) -> DTypeLike:
    """The type that two types are promoted to, by JAX's rules."""
    return result_type(to_dtype(a), to_dtype(b))


def _printed(text: Callable[[Array], str], x: ArrayLike, **options: Any) -> str:
    with np.printoptions(**{name: value for name, value in options.items() if value is not None}):
        return text(as_operand(x))


def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """`repr` of an array, with NumPy's options for printing."""
    return _printed(
        repr, arr, linewidth=max_line_width, precision=precision, suppress=suppress_small
    )


def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """`str` of an array, with NumPy's options for printing."""
    return _printed(str, a, linewidth=max_line_width, precision=precision, suppress=suppress_small)
