"""What the native module looks up by name: its tables, and the slow paths written in Python."""

import inspect
import os
import reprlib
import warnings
from typing import Any

import numpy as np

from adjoin._arrays.conversion import foreign_array, index_array, sequence_array
from adjoin._base import errors
from adjoin._base.dtypes import REPORTED as dtypes
from adjoin._base.dtypes import DType, to_dtype
from adjoin._base.errors import located, make_error
from adjoin._base.typing import DTypeLike, Function
from adjoin._core import Array, Structure
from adjoin._trees.nodes import node_rules
from adjoin._trees.static import detached, exact
from adjoin._trees.structure import flatten_arrays

__all__ = [
    "detached",
    "dtypes",
    "exact",
    "foreign_array",
    "index_array",
    "make_error",
    "node_rules",
    "sequence_array",
]

ndarray = np.ndarray
numpy_scalar = (np.number, np.bool_)
# Objects that never change, so that a remembered call can tell them apart by their identity.
constant_types = (DType, np.dtype, str, type)


def user_file(name: str) -> str | None:
    """The name to report a file by, or None if it is part of this package or of NumPy."""
    # A moved installation can keep its old name in its bytecode, which `__file__` would not match.
    folder = user_file.__code__.co_filename.rpartition(os.sep)[0]
    if name.startswith(folder + os.sep) or f"-packages{os.sep}numpy{os.sep}" in name:
        return None
    return name.encode(errors="replace").decode()


def warn(file: str, line: int, message: bytes) -> None:
    warnings.warn_explicit(errors.in_python_terms(message), RuntimeWarning, file, line)


def encode_path(path: Any) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise located(errors.TypeError, f"expected a path, not {type(path).__name__}")
    return os.fsencode(path)


def brief_text(value: object) -> str:
    return reprlib.repr(value).encode(errors="replace").decode()


def parameter_names(function: Function, count: int) -> list[str]:
    """What to call the first arguments. A signature would take too long to make."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    named = code.co_varnames[: code.co_argcount] if inspect.iscode(code) else ()
    named = named[1:] if inspect.ismethod(function) else named
    return [named[k] if k < len(named) else f"argument {k}" for k in range(count)]


def dtype_code(dtype: DTypeLike) -> int:
    return to_dtype(dtype)._code


def other_operand(operand: Any) -> Any:
    """What an operator gives if its other operand is not an array."""
    if isinstance(operand, list | tuple):
        name = type(operand).__name__
        raise located(errors.TypeError, f"a {name} is not an operand; convert it with aj.asarray")
    return NotImplemented


def trace_call(
    function: Function, arguments: tuple[Any, ...], positional: int
) -> tuple[list[Array], Structure]:
    """The arguments after the positional ones are (name, value)."""
    return flatten_arrays(function(*arguments[:positional], **dict(arguments[positional:])))
