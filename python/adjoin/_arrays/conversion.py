"""Arrays from Python's and other packages' objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adjoin import _core
from adjoin._base import dtypes, errors
from adjoin._base.devices import placed, stream_for
from adjoin._base.dtypes import DType, to_dtype
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, DTypeLike
from adjoin._core import Array, library

__all__ = ["array", "asarray", "from_dlpack", "view"]

_SEQUENCES = (list, tuple, range)


def as_operand(x: Any) -> Array:
    """Unlike `asarray`, it keeps a number weak and borrows a NumPy array."""
    if isinstance(x, _SEQUENCES):
        return sequence_array(x)
    array = _core.try_array(x)
    if array is None:
        raise located(errors.TypeError, f"expected an array or a number, not {type(x).__name__}")
    return array


def _is_readable_in_place(source: Any) -> bool:
    has_whole_strides = all(stride % source.itemsize == 0 for stride in source.strides)
    return bool(source.dtype.isnative and source.flags.aligned and has_whole_strides)


def _from_numpy(source: Any) -> Array:
    """A view if the elements can be read in place, and otherwise a view of a copy."""
    if isinstance(source, np.ma.MaskedArray):
        raise located(errors.TypeError, "a masked array would lose its mask; use its .filled()")
    dtype = to_dtype(source.dtype)
    plain = np.asarray(source)
    if dtype is dtypes.bfloat16:
        return _core.reinterpret(as_operand(plain.view(np.uint16)), dtype)
    if plain is source or not _is_readable_in_place(plain):
        # A conversion would keep a byte order that is spelled out, as those from ctypes are.
        plain = np.empty(source.shape, dtype.name)
        plain[...] = source
    return as_operand(plain)


def foreign_array(x: Any) -> Array | None:
    """Converts what the native module cannot. None if `x` is neither an array nor a number."""
    if isinstance(x, np.ndarray | np.generic):
        return _from_numpy(x)
    if isinstance(x, float):
        return as_operand(float(x))
    if isinstance(x, complex):
        return as_operand(complex(x))
    if isinstance(x, Array):
        raise located(errors.ValueError, "this Array holds nothing; make one with aj.asarray")
    if hasattr(type(x), "__dlpack__"):
        return from_dlpack(x)
    return as_operand(np.asarray(x)) if hasattr(type(x), "__array__") else None


def _holds_arrays(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if Array in kinds:
        return True
    if any(issubclass(kind, list | tuple) for kind in kinds):
        # Recursion through `any` would use the C stack, which a cycle can overflow.
        for row in items:
            if isinstance(row, list | tuple) and _holds_arrays(row):
                return True
    return False


def _from_numbers(numbers: Any, dtype: DType | None) -> Array:
    try:
        parsed = np.asarray(numbers)
        is_exact = dtype is not None and dtype.kind in "iu" and parsed.dtype.kind in "iufO"
        if dtype is not None and (is_exact or parsed.dtype.kind == "O"):
            # Without a dtype, NumPy rounds a mix of large integers and does not check their range.
            parsed = np.asarray(numbers, dtype.name if is_exact else _checked_objects(parsed))
    except (OverflowError, ValueError) as error:
        kind = errors.ShapeError if "inhomogeneous" in str(error) else errors.ValueError
        raise located(kind, f"these values do not make an array: {error}") from None
    return as_operand(parsed)


def _checked_objects(parsed: Any) -> str:
    """Checks that the objects are numbers, such as huge integers. NumPy would accept None too."""
    if not all(isinstance(item, int | float | complex) for item in parsed.flat):
        raise located(errors.TypeError, "an array can be made only of numbers")
    return "complex128" if any(isinstance(item, complex) for item in parsed.flat) else "float64"


def sequence_array(items: Sequence[Any], dtype: DType | None = None) -> Array:
    """From nested lists of numbers and arrays."""
    if not _holds_arrays(items):
        return _from_numbers(items, dtype)
    rows = [as_operand(item) for item in items]
    return library.stack(rows if dtype is None else [dtype(row) for row in rows], 0)


def index_array(items: Sequence[Any]) -> Array:
    positions = sequence_array(items)
    is_empty = not _core.is_traced(positions) and positions.size == 0
    return dtypes.int64(positions) if is_empty else positions


def asarray(
    obj: Any, /, dtype: DTypeLike = None, *, device: object = None, copy: bool | None = None
) -> Array:
    """An array from a number, nested lists, or any package's array or buffer.

    Other packages' memory is copied, unless `copy` is False. The result's type is not weak.
    """
    if device is not None:
        return _moved(asarray(obj, dtype, copy=copy), device, copy)
    wanted = None if dtype is None else to_dtype(dtype)
    is_literal = isinstance(obj, _SEQUENCES) or type(obj) in (bool, int, float, complex)
    if is_literal:
        x = (
            sequence_array(obj, wanted)
            if isinstance(obj, _SEQUENCES)
            else _from_numbers(obj, wanted)
        )
    else:
        x = as_operand(np.asarray(memoryview(obj)) if _is_plain_buffer(obj) else obj)
    keeps_type = wanted is None or wanted is to_dtype(x.dtype)
    is_unreadable = isinstance(obj, np.ndarray) and not _is_readable_in_place(obj)
    if copy is False and (is_literal or is_unreadable or not keeps_type):
        raise located(errors.ValueError, "this array cannot be made without a copy; use copy=None")
    if keeps_type and not x.weak_type:
        return x if copy is False or (x is obj and not copy) else _core.independent(x)
    if _core.is_traced(x):
        return library.asarray(x, wanted)
    return _core.convert_concrete(x, x.dtype if wanted is None else wanted)


def _moved(x: Array, device: object, copy: bool | None) -> Array:
    there = placed(x, device)
    if copy is False and there.device != x.device:
        raise located(errors.ValueError, "this array cannot move without a copy; use copy=None")
    return there


def _is_plain_buffer(obj: Any) -> bool:
    if hasattr(obj, "__array__"):
        return False
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return True


def array(obj: Any, /, dtype: DTypeLike = None, *, device: object = None) -> Array:
    """`asarray` that always gives a new array."""
    return asarray(obj, dtype, device=device, copy=True)


def view(x: ArrayLike, /) -> Array:
    """An array over another package's memory, which it keeps alive and never writes to.

    Later changes to that memory show in the view, but not in functions that have captured it.
    """
    return asarray(x, copy=False)


def from_dlpack(x: Any, /, *, device: object = None, copy: bool | None = None) -> Array:
    """A `view` of an object with a `__dlpack__` method, or with `copy` a copy of it."""
    if not hasattr(x, "__dlpack__"):
        raise located(errors.TypeError, f"{type(x).__name__} has no __dlpack__; use aj.asarray")
    stream = stream_for(x)
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **stream)
    except TypeError as error:
        if isinstance(error, errors.Error):
            raise
        capsule = x.__dlpack__(**stream)
    borrowed = _core.from_capsule(capsule)
    return _moved(_core.independent(borrowed) if copy else borrowed, device, copy)
