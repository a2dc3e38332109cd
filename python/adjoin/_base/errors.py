"""The exceptions. Each is also the built-in exception that Python code would expect."""

import builtins
from collections.abc import Mapping
from typing import Any, TypeVar

from adjoin import _core

__all__ = [
    "DeviceError", "Error", "FileError", "IndexError", "InternalError", "MemoryError", "ShapeError",
    "TraceError", "TypeError", "ValueError",
]  # fmt: skip

T = TypeVar("T")


class Error(Exception):
    """The base of Adjoin's exceptions. The message reads `file:line: cause; remedy`."""


class ShapeError(Error, builtins.ValueError):
    """Sizes or ranks that do not fit together."""


class TypeError(Error, builtins.TypeError):
    """An element type or tree structure that does not fit."""


class IndexError(Error, builtins.IndexError):
    """An index or axis out of range."""


class ValueError(Error, builtins.ValueError):
    """An argument that has the right type but cannot be used, such as a donated array."""


class TraceError(Error, builtins.TypeError):
    """A traced value used where it has no value, or a transform that cannot be applied."""


class MemoryError(Error, builtins.MemoryError):
    """An allocation that failed, or recursion that ran out of stack."""


class FileError(Error, OSError):
    """A file that the system would not open, read or write."""


class DeviceError(Error, RuntimeError):
    """A GPU that cannot be used, or whose driver reports a failure."""


class InternalError(Error, RuntimeError):
    """A fault in Adjoin, not in its caller."""


for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "adjoin"

# The C++ spellings in error messages, and Python's for each.
_SPELLINGS = {
    "aj::Static": "static_argnums",
    "aj::has_aux": "has_aux=True",
    "aj::holomorphic(f)": "holomorphic=True",
    "aj::unmapped": "None",
    "aj::ScanOptions::length": "length",
    "aj::function(name, f, result_like)": "@aj.function(result_like=...)",
    "<1>(f)": "(f, argnums=1)",
    "aj::array(table)(i)": "aj.asarray(table)[i]",
    "x.at(i).get(fill)": "x.at[i].get(fill=...)",
    "x.at(window).get(fill)": "x.at[window].get(fill=...)",
    "switch_": "switch",
    "a C++ number": "a Python bool or number",
    "a C++ integer": "a Python integer",
    "move the effect outside it": "move the effect outside it, or if a rule calls its function "
    "with ever new nondiff_argnums, apply all the transforms in one nest",
    "aj::linalg::": "aj.linalg.",
    "aj::random::": "aj.random.",
    "aj::debug::": "aj.debug.",
    "aj::distributed::": "aj.distributed.",
    "aj::": "aj.",
}


def in_python_terms(message: bytes) -> str:
    text = message.decode(errors="replace")
    for theirs, ours in _SPELLINGS.items():
        text = text.replace(theirs, ours)
    return text


def make_error(name: str, message: bytes) -> Error:
    """The Python form of a C++ exception."""
    kind: type[Error] = globals()[name]
    return kind(in_python_terms(message))


def located(kind: type[Error], message: str) -> Error:
    """An error at the user's line."""
    line = _core.user_line()
    return kind(f"{line}: {message}" if line else message)


def choose(parameter: str, given: object, choices: Mapping[Any, T]) -> T:
    """`choices[given]`, or else a ValueError that lists the choices."""
    for choice, meaning in choices.items():
        if choice == given:
            return meaning
    listed = ", ".join(map(repr, choices))
    raise located(ValueError, f"{parameter} cannot be {given!r}; use one of {listed}")


def require_callable(function: object, transform: str) -> None:
    if not callable(function):
        given = type(function).__name__
        raise located(TypeError, f"{transform} needs a function, not {given}; pass it uncalled")
