"""Keys for static values, which compiled functions are looked up by."""

import contextlib
import copy
import dataclasses
import struct
from collections.abc import Callable, Container, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._core import Array


def _each(function: Callable[[Any], Any], items: Iterable[Any]) -> tuple[Any, ...]:
    """Like `map`, but it does not recurse on the C stack, which a cyclic value could overflow."""
    results = [function(item) for item in items]
    return tuple(results)


def hiding_attributes(instance: Any, fields: Container[str]) -> list[str]:
    """The instance's attributes that are not fields, and that shadow an attribute of its class."""
    kind = type(instance)
    return [
        name
        for name in getattr(instance, "__dict__", ())
        if name not in fields
        and hasattr(kind, name)
        and not isinstance(getattr(kind, name), cached_property)
    ]


def _beyond_fields(instance: Any, fields: list[str]) -> Hashable:
    """A key for the attributes that the fields may not determine.

    With an InitVar that is every attribute, and otherwise only those that shadow the class's.
    """
    code = getattr(getattr(instance, "__post_init__", None), "__code__", None)
    has_init_vars = code is not None and code.co_argcount > 1
    others = [name for name in getattr(instance, "__dict__", ()) if name not in fields]
    names = others if has_init_vars else hiding_attributes(instance, fields)
    plain = (int, float, complex, str, bytes, tuple, np.generic, type(None))
    values = [getattr(instance, name) for name in names]
    return tuple(names), tuple(exact(x) if isinstance(x, plain) else _Identity(x) for x in values)


def _dataclass_key(instance: Any) -> Hashable:
    names = [field.name for field in dataclasses.fields(instance)]
    fields = exact([getattr(instance, name, None) for name in names])
    if not instance.__dataclass_params__.eq:
        return fields, instance
    # The class may define an `==` that is stricter than its fields, so include the instance.
    own = instance if _is_hashable(instance) else None
    return fields, _beyond_fields(instance, names), own


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def detached(value: Any) -> Any:
    """`value`, with each mutable part copied. A part counts as mutable if it is not hashable."""
    if _is_hashable(value) or isinstance(value, Array):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), _each(detached, value))
    twin = copy.copy(value)
    if isinstance(twin, list):
        twin[:] = _each(detached, value)
    elif isinstance(twin, dict):
        for key, item in value.items():
            twin[key] = detached(item)
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    for name in {*getattr(value, "__dict__", ()), *(field.name for field in fields)}:
        if hasattr(value, name):
            object.__setattr__(twin, name, detached(getattr(value, name)))
    return twin


class _Identity:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def exact(value: Any) -> Hashable:
    """A key that is equal only for the same types and bits: 2 is not 2.0, and 0.0 is not -0.0.

    Containers are keyed by what they hold now. Other objects are compared with their own `==`.
    """
    kind = type(value)
    if isinstance(value, np.generic):
        return kind, value.dtype, value.tobytes()
    if isinstance(value, float | complex):
        return kind, struct.pack("dd", value.real, value.imag)
    if isinstance(value, tuple | list):
        return kind, _each(exact, value)
    if isinstance(value, set | frozenset):
        return kind, frozenset(map(exact, value))
    if isinstance(value, dict):
        return kind, _each(exact, value.items())
    if isinstance(value, slice | range):
        return kind, exact((value.start, value.stop, value.step))
    if dataclasses.is_dataclass(kind):
        # If a field is not hashable, as an array is not, fall back on the instance's own hash.
        with contextlib.suppress(errors.TypeError):
            return kind, _dataclass_key(value)
    if not _is_hashable(value):
        raise located(
            errors.TypeError,
            f"a static value must be hashable, and {kind.__name__} is not; pass an array as an "
            "ordinary argument or field, or convert it to a tuple",
        )
    return kind, value
