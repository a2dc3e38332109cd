"""The ways in which transforms are told which arguments they apply to."""

import functools
import inspect
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import Function, Positions

T = TypeVar("T")
DynamicAxes: TypeAlias = Mapping[int, Positions | Mapping[int, str]]

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def named_like(function: Function, wrapper: T) -> T:
    """Gives `wrapper` the function's name, docstring and signature, but not its attributes."""
    functools.update_wrapper(wrapper, function, updated=())  # type: ignore[arg-type]
    return wrapper


def to_positions(positions: Positions | None, option: str) -> tuple[int, ...]:
    if positions is None:
        return ()
    try:
        items = positions if isinstance(positions, Iterable) else (positions,)
        return tuple(map(operator.index, items))
    except TypeError:
        message = f"{option} must be an integer or a sequence of them, not {positions!r}"
        raise located(errors.TypeError, message) from None


def resolve_positions(positions: Sequence[int], count: int, option: str) -> list[int]:
    """Checks the positions against a call with `count` positional arguments."""
    for position in positions:
        if not -count <= position < count:
            raise located(
                errors.TypeError,
                f"{option} names argument {position}, but the call has {count} positional "
                "arguments; count from 0, and pass that one by position",
            )
    resolved = [position % count for position in positions]
    if len(set(resolved)) < len(resolved):
        raise located(errors.ValueError, f"{option} names an argument twice; keep one")
    return resolved


def replaced(args: Sequence[Any], positions: Sequence[int], values: Iterable[Any]) -> list[Any]:
    result = list(args)
    for position, value in zip(positions, values, strict=True):
        result[position] = value
    return result


def static_parameters(
    function: Function, argnums: Positions | None, argnames: str | Iterable[str] | None
) -> tuple[list[int], list[str]]:
    """The static positions and names, so that a parameter is static however it is passed."""
    positions = list(to_positions(argnums, "static_argnums"))
    names = [argnames] if isinstance(argnames, str) else list(argnames or ())
    if not positions and not names:
        return positions, names
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return positions, names
    kinds = {parameter.kind for parameter in parameters.values()}
    ordered = [name for name, parameter in parameters.items() if parameter.kind in _POSITIONAL]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        for position in positions:
            if not -len(ordered) <= position < len(ordered):
                message = f"static_argnums has {position}, but the function has no such parameter"
                raise located(errors.ValueError, message)
        positions = [position % len(ordered) for position in positions]
    for name in names:
        if name not in parameters and inspect.Parameter.VAR_KEYWORD not in kinds:
            message = f"static_argnames has {name!r}, but the function has no such parameter"
            raise located(errors.ValueError, message)
    return (
        positions + [k for k, name in enumerate(ordered) if name in names],
        names + [name for k, name in enumerate(ordered) if k in positions],
    )


def axis_triples(dynamic_axes: DynamicAxes | None) -> list[tuple[int, int, str]]:
    """An (argument, axis, name) for each dynamic axis."""
    if not isinstance(dynamic_axes, Mapping | None):
        message = "dynamic_axes maps arguments to their axes, as in {0: 0} or {1: {0: 'n'}}"
        raise located(errors.TypeError, message)
    triples = []
    for argument, axes in (dynamic_axes or {}).items():
        if isinstance(axes, Mapping):
            triples += [(argument, axis, name) for axis, name in axes.items()]
        else:
            triples += [(argument, axis, "") for axis in to_positions(axes, "dynamic_axes")]
    return triples
