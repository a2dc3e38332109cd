"""The classes, other than tuple, list and dict, whose instances are the nodes of trees."""

import dataclasses
import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Container, Iterable
from typing import Any, TypeAlias

from adjoin._base import errors
from adjoin._trees.static import hiding_attributes

Flatten: TypeAlias = Callable[[Any], tuple[Iterable[Any], Any]]
Unflatten: TypeAlias = Callable[[Any, tuple[Any, ...]], Any]
Rules: TypeAlias = tuple[Flatten, Unflatten]


class partial(functools.partial[Any]):
    """A function with its first arguments bound, as `functools.partial` gives.

    It is also a tree of those arguments, so it can be passed to and returned from compiled
    functions, and differentiated with respect to.
    """


def _require_nothing_hidden(node: Any, fields: Container[str]) -> None:
    """Refuses an attribute that a rebuilt node would silently replace by its class's default."""
    if hiding := hiding_attributes(node, fields):
        raise errors.located(
            errors.TypeError,
            f"{type(node).__name__}.{hiding[0]} is set on this instance but is not a field, so a "
            "tree would lose it; make it one, with metadata={'static': True} if it is not an array",
        )


def _flatten_named_tuple(node: Any) -> tuple[Iterable[Any], Any]:
    if getattr(node, "__dict__", None):
        _require_nothing_hidden(node, ())
    return node, None


def _dataclass_rules(kind: type) -> Rules:
    fields = dataclasses.fields(kind)
    static = [field.name for field in fields if field.metadata.get("static")]
    dynamic = [field.name for field in fields if not field.metadata.get("static")]
    declared = {*static, *dynamic}

    def flatten(node: Any) -> tuple[Iterable[Any], Any]:
        if not getattr(node, "__dict__", {}).keys() <= declared:
            _require_nothing_hidden(node, declared)
        return [getattr(node, name) for name in dynamic], tuple(getattr(node, n) for n in static)

    def unflatten(data: tuple[Any, ...], children: tuple[Any, ...]) -> Any:
        # The constructor is skipped, since its checks would not hold for gradients or axes.
        node: object = object.__new__(kind)
        for name, value in zip(static + dynamic, data + children, strict=True):
            object.__setattr__(node, name, value)
        return node

    return flatten, unflatten


def _flatten_defaultdict(node: defaultdict[Any, Any]) -> tuple[Iterable[Any], Any]:
    return [dict(node)], node.default_factory


class _Table(dict[type, Rules | None]):
    """The rules for each class that has been met. None marks a class of leaves."""

    def __missing__(self, kind: Any) -> Rules | None:
        rules: Rules | None = None
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            rules = _flatten_named_tuple, (lambda _, children: tuple.__new__(kind, children))
        elif dataclasses.is_dataclass(kind):
            rules = _dataclass_rules(kind)  # type: ignore[arg-type]
        self[kind] = rules
        return rules


node_rules = _Table()
node_rules[OrderedDict] = (
    lambda node: (node.values(), tuple(node)),
    lambda keys, children: OrderedDict(zip(keys, children, strict=True)),
)
node_rules[defaultdict] = (
    _flatten_defaultdict,
    lambda factory, children: defaultdict(factory, children[0]),
)
node_rules[partial] = (
    lambda node: ((node.args, node.keywords), node.func),
    lambda function, children: partial(function, *children[0], **children[1]),
)
