"""Keys for static values, which compiled functions are looked up by."""

import dataclasses
import struct
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from adjoin import _errors
from adjoin._errors import located


def undeclared_attributes(instance: Any) -> dict[str, Any]:
    """What a dataclass holds beside its fields and its cached properties."""
    kind = type(instance)
    fields = {field.name for field in dataclasses.fields(kind)}
    return {
        name: value
        for name, value in getattr(instance, "__dict__", {}).items()
        if name not in fields and not isinstance(getattr(kind, name, None), cached_property)
    }


def _other_attributes(instance: Any) -> Hashable:
    """These need not follow from the fields. Arrays count, since nothing can pass them instead."""

    def key(value: Any) -> Hashable:
        if hasattr(type(value), "__array__"):
            array = np.asarray(value)
            return array.dtype, array.shape, array.tobytes()
        try:
            return exact(value)
        except _errors.TypeError:
            return _Identity(value)

    return tuple((name, key(value)) for name, value in undeclared_attributes(instance).items())


class _Identity:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def exact(value: Any) -> Hashable:
    """Equal only for values of the same types and bits, unlike 2 and 2.0 or 0.0 and -0.0.

    Containers are keyed by what they hold now. Other objects answer with their own `==`.
    """
    kind = type(value)
    if isinstance(value, np.generic):
        return kind, value.dtype, value.tobytes()
    if isinstance(value, float | complex):
        return kind, struct.pack("dd", value.real, value.imag)
    if isinstance(value, tuple | list):
        return kind, tuple(map(exact, value))
    if isinstance(value, set | frozenset):
        return kind, frozenset(map(exact, value))
    if isinstance(value, dict):
        return kind, tuple(map(exact, value.items()))
    if isinstance(value, slice | range):
        return kind, exact((value.start, value.stop, value.step))
    if dataclasses.is_dataclass(kind):
        try:
            fields = [getattr(value, field.name, None) for field in dataclasses.fields(kind)]
            compares_fields = kind.__dataclass_params__.eq  # type: ignore[attr-defined]
            return kind, exact(fields), _other_attributes(value), None if compares_fields else value
        except _errors.TypeError:
            pass  # It may still have a hash of its own.
    try:
        hash(value)
    except TypeError:
        raise located(
            _errors.TypeError,
            f"a static value must be hashable, and {kind.__name__} is not; pass an array as an "
            "ordinary argument or field, or convert it to a tuple",
        ) from None
    return kind, value
