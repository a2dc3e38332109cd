"""Comparing and printing the structures of trees, and flattening trees to lists of arrays."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import Tree
from adjoin._core import Array, Structure

Node: TypeAlias = tuple[str, int, Any]
_LEAF: Node = ("*", 0, None)


def _describe(nodes: Iterator[Node]) -> str:
    kind, count, data = next(nodes)
    children = [_describe(nodes) for _ in range(count)]
    match kind:
        case "*":
            return "*"
        case "s":
            return repr(data)
        case "t":
            return f"({', '.join(children)}{',' if count == 1 else ''})"
        case "l":
            return f"[{', '.join(children)}]"
        case "d":
            pairs = (f"{key!r}: {child}" for key, child in zip(data, children, strict=True))
            return f"{{{', '.join(pairs)}}}"
    owner, static = data
    is_plain = static is None or (dataclasses.is_dataclass(owner) and not static)
    return f"{owner.__name__}{'' if is_plain else f'[{static!r}]'}({', '.join(children)})"


def describe(structure: Structure) -> str:
    return _describe(iter(structure._nodes()))


def _equal(self: Structure, other: object) -> bool:
    numbers: dict[Any, int] = {}
    return isinstance(other, Structure) and self._key(numbers) == other._key(numbers)


def complete_structure_class() -> None:
    methods = {
        "__module__": "adjoin.tree",
        "__eq__": _equal,
        "__hash__": lambda self: hash(tuple(node[:2] for node in self._nodes())),
        "__repr__": lambda self: f"Structure({describe(self)})",
    }
    for name, method in methods.items():
        setattr(Structure, name, method)


def require_same(expected: Structure, given: Structure, what: str) -> None:
    if expected != given:
        raise located(
            errors.TypeError,
            f"{what} differ in structure, {describe(expected)} and {describe(given)}; containers, "
            "keys and static fields must be the same",
        )


def subtrees(prefix: Structure, tree: Tree, what: str) -> list[Tree]:
    """The parts of `tree` that are where `prefix` has its leaves."""
    nodes = iter(prefix._nodes())
    parts, found = _core.flatten(tree, lambda _: next(nodes, _LEAF)[0] == "*")
    if found != prefix:
        require_same(prefix, _core.flatten(tree)[1], what)
    return parts


def flatten_arrays(tree: Tree) -> tuple[list[Array], Structure]:
    leaves, structure = _core.flatten(tree)
    return _core.leaf_arrays(leaves), structure


def arrays_like(expected: Structure, tree: Tree, what: str) -> list[Array]:
    """The arrays of a tree that must have the expected structure."""
    arrays, structure = flatten_arrays(tree)
    require_same(expected, structure, what)
    return arrays


def as_pair(result: Any, function: str, parts: str) -> tuple[Tree, Tree]:
    if not isinstance(result, tuple | list) or len(result) != 2:
        given = describe(_core.flatten(result)[1])
        raise located(errors.TypeError, f"{function} must return a pair {parts}, not {given}")
    return result[0], result[1]


class Results:
    """Remembers the form of what a traced function returns, to give the real results that form."""

    structure: Structure

    def __init__(self, what: str = "the results of two calls") -> None:
        self._what = what

    def record(self, tree: Tree) -> list[Array]:
        if hasattr(self, "structure"):
            return arrays_like(self.structure, tree, self._what)
        arrays, self.structure = flatten_arrays(tree)
        return arrays

    def fill(self, arrays: Sequence[Array]) -> Tree:
        return self.structure.unflatten(arrays)
