"""Trees: what transforms and loops take and return.

A tree is a tuple, list, dict, named tuple, dataclass or registered class of trees; None, which has
no leaves; or anything else, which is a leaf. A dict's leaves come in the order of its sorted keys.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.typing import Function, Tree
from adjoin._core import Structure
from adjoin._trees import nodes
from adjoin._trees.structure import subtrees

__all__ = [
    "Structure", "flatten", "leaves", "map", "reduce", "register_node", "structure", "unflatten",
]  # fmt: skip

_IsLeaf = Callable[[Any], bool] | None


def flatten(tree: Tree, is_leaf: _IsLeaf = None) -> tuple[list[Any], Structure]:
    """The leaves and the structure. Whatever `is_leaf` accepts counts as a leaf."""
    return _core.flatten(tree, is_leaf)


def unflatten(treedef: Structure, leaves: Iterable[Any]) -> Tree:
    """The tree that has this structure and these leaves."""
    return treedef.unflatten(leaves)


def leaves(tree: Tree, is_leaf: _IsLeaf = None) -> list[Any]:
    """The leaves, in order."""
    return flatten(tree, is_leaf)[0]


def structure(tree: Tree, is_leaf: _IsLeaf = None) -> Structure:
    """The tree without its leaves."""
    return flatten(tree, is_leaf)[1]


def map(f: Function, tree: Tree, *rest: Tree, is_leaf: _IsLeaf = None) -> Tree:
    """The tree of `f(leaf, *others)`, with what each of `rest` has at the place of the leaf."""
    first, treedef = flatten(tree, is_leaf)
    others = [subtrees(treedef, each, "the arguments of tree.map") for each in rest]
    return treedef.unflatten([f(*row) for row in zip(first, *others, strict=True)])


def reduce(function: Function, tree: Tree, *initializer: Any, is_leaf: _IsLeaf = None) -> Any:
    """`functools.reduce` over the leaves."""
    return functools.reduce(function, leaves(tree, is_leaf), *initializer)


def register_node(cls: type, flatten: nodes.Flatten, unflatten: nodes.Unflatten) -> None:
    """Makes the instances of a class trees.

    `flatten(node)` gives (children, static data), and `unflatten(static data, children)` the node.
    Compiled functions are traced again when the static data changes.
    """
    if cls in (tuple, list, dict, float, type(None), _core.Array) or nodes.node_rules.get(cls):
        message = f"{cls.__name__} already has its place in trees; register a subclass instead"
        raise errors.located(errors.ValueError, message)
    nodes.node_rules[cls] = (flatten, unflatten)
