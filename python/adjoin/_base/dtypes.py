"""The types that an array's elements can have."""

import builtins
from typing import Any

import numpy as np

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, DTypeLike
from adjoin._core import Array, library

__all__ = [
    "DType",
    "bfloat16",
    "bool",
    "bool_",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]  # fmt: skip


class DType:
    """An element type, which converts what it is called on.

    It equals NumPy's dtype of the same name, which is what an array's `dtype` gives.
    """

    __slots__ = ("_code", "itemsize", "kind", "name")

    def __init__(self, code: int, name: str, kind: str, itemsize: int) -> None:
        self._code = code
        self.name = name
        self.kind = kind
        self.itemsize = itemsize

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's form. It has bfloat16 only once the ml_dtypes package has been imported."""
        try:
            return np.dtype(self.name)
        except TypeError:
            message = "NumPy has no bfloat16; convert it with astype, or import ml_dtypes"
            raise located(errors.TypeError, message) from None

    def __call__(self, value: ArrayLike) -> Array:
        """`value` as an array of this type."""
        return library.asarray(value, self)

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType):
            return self is other
        return isinstance(other, np.dtype | type | str) and _name_of(other) == self.name

    def __hash__(self) -> int:
        return hash(self.name if self is bfloat16 else self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return to_dtype, (self.name,)

    def __repr__(self) -> str:
        return self.name


bool = DType(0, "bool", "b", 1)
int8 = DType(1, "int8", "i", 1)
int16 = DType(2, "int16", "i", 2)
int32 = DType(3, "int32", "i", 4)
int64 = DType(4, "int64", "i", 8)
uint8 = DType(5, "uint8", "u", 1)
uint16 = DType(6, "uint16", "u", 2)
uint32 = DType(7, "uint32", "u", 4)
uint64 = DType(8, "uint64", "u", 8)
float16 = DType(9, "float16", "f", 2)
bfloat16 = DType(10, "bfloat16", "f", 2)
float32 = DType(11, "float32", "f", 4)
float64 = DType(12, "float64", "f", 8)
complex64 = DType(13, "complex64", "c", 8)
complex128 = DType(14, "complex128", "c", 16)
bool_ = bool

SIGNED = (int8, int16, int32, int64)
UNSIGNED = (uint8, uint16, uint32, uint64)
# In the order of C++'s `DType`.
ALL = (bool, *SIGNED, *UNSIGNED, float16, bfloat16, float32, float64, complex64, complex128)
_BY_NAME = {dtype.name: dtype for dtype in ALL}
# What `x.dtype` gives. NumPy and JAX require it to be a NumPy dtype.
REPORTED = tuple(dtype if dtype is bfloat16 else dtype.dtype for dtype in ALL)
_BY_REPORTED = dict(zip(REPORTED, ALL, strict=True))


def _name_of(dtype: DTypeLike) -> str | None:
    if isinstance(dtype, str) and dtype in _BY_NAME:
        return dtype
    try:
        return None if dtype is None else str(np.dtype(dtype).name)
    except (TypeError, ValueError):
        return None


def to_dtype(dtype: DTypeLike) -> DType:
    """From Adjoin's or NumPy's type, its name, or Python's bool, int, float or complex."""
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, np.dtype) and dtype in _BY_REPORTED:
        return _BY_REPORTED[dtype]
    name = _name_of(dtype)
    if name in _BY_NAME:
        return _BY_NAME[name]
    message = f"{dtype!r} is not an element type of Adjoin; use one of {', '.join(_BY_NAME)}"
    raise located(errors.TypeError, message)
