"""Questions about element types, and the array API's inspection functions."""

from dataclasses import dataclass
from typing import Any

from adjoin import _core
from adjoin._base import dtypes
from adjoin._base.devices import device_name, placed
from adjoin._base.dtypes import DType, to_dtype
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, DTypeLike
from adjoin._core import Array, library

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

# The C++ enumerator for each kind.
_KINDS: dict[object, int] = {
    "bool": 0,
    "signed integer": 1,
    "unsigned integer": 2,
    "integral": 3,
    "real floating": 4,
    "complex floating": 6,
    "numeric": 5,
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    min: float
    max: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    min: int
    max: int
    dtype: DType


def _dtype_of(value: Any) -> DType:
    array = _core.try_array(value)
    return to_dtype(value if array is None else array.dtype)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: object = None) -> Array:
    """`x` with another element type. Floats truncate and saturate, and integers wrap."""
    if not copy and isinstance(x, Array) and to_dtype(dtype) == x.dtype and not x.weak_type:
        return placed(x, device)
    return placed(library.astype(x, dtype), device)


def result_type(*arrays_and_dtypes: Any) -> DTypeLike:
    """The type that these arrays, numbers and types are promoted to together."""
    converted = [(value, _core.try_array(value)) for value in arrays_and_dtypes]
    return _core.result_type(
        [array for _, array in converted if array is not None],
        [value for value, array in converted if array is None],
    )


def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    """Whether promotion takes the first type, or that of an array, to the second."""
    return _core.can_cast(_dtype_of(from_), to)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether `dtype` is of a kind such as "integral", is a given type, or is any of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return to_dtype(dtype) is to_dtype(kind)
    return _core.isdtype(dtype, choose("kind", kind, _KINDS))


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float type, or of an array's. A complex type has those of its parts."""
    dtype = _dtype_of(type)
    if dtype.kind == "c":
        dtype = dtypes.float32 if dtype is dtypes.complex64 else dtypes.float64
    return FloatInfo(*_core.finfo(dtype), dtype)


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer type, or of an array's."""
    dtype = _dtype_of(type)
    return IntegerInfo(*_core.iinfo(dtype), dtype)


class NamespaceInfo:
    """What this array API namespace can do."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": None}

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> list[str]:
        return ["cpu", "cuda"] if _core.has_gpu() else ["cpu"]

    def default_dtypes(self, *, device: object = None) -> dict[str, DType]:
        device_name(device or "cpu")
        integer = dtypes.int64
        return {
            "real floating": dtypes.float64,
            "complex floating": dtypes.complex128,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(self, *, device: object = None, kind: Any = None) -> dict[str, DType]:
        """The standard's types that are supported, which leaves out the 16-bit floats."""
        device_name(device or "cpu")
        standard = (d for d in dtypes.ALL if d not in (dtypes.float16, dtypes.bfloat16))
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}


def namespace_info() -> NamespaceInfo:
    """The array API's inspection functions."""
    return NamespaceInfo()
