"""Arrays in files: safetensors, and NumPy's .npy and .npz."""

import dataclasses
import os
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from adjoin import _core
from adjoin._arrays.conversion import as_operand
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, PathLike, Tree
from adjoin._hooks import encode_path
from adjoin._transforms.control import flatten_like
from adjoin._trees.structure import Node, flatten_arrays

__all__ = ["load", "load_metadata", "save", "savez"]


def _child_keys(node: Node) -> Sequence[Any]:
    kind, count, data = node
    if kind == "d":
        return list(data)
    if kind in "tls":
        return range(count)
    owner, static = data
    if owner is OrderedDict:
        return list(static)
    if issubclass(owner, tuple) and len(getattr(owner, "_fields", ())) == count:
        return list(owner._fields)
    if dataclasses.is_dataclass(owner):
        fields = [f.name for f in dataclasses.fields(owner) if not f.metadata.get("static")]
        if len(fields) == count:
            return fields
    return range(count)


def _paths(nodes: Iterator[Node], path: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    node = next(nodes)
    if node[0] == "*":
        yield path
    elif node[0] not in "dtls" and node[2][0] is defaultdict:
        yield from _paths(nodes, path)  # Its one child is a plain dict.
    else:
        for key in _child_keys(node):
            yield from _paths(nodes, (*path, key))


def leaf_names(structure: _core.Structure) -> list[str]:
    paths = _paths(iter(structure._nodes()), ())
    return [".".join(map(str, path)) if path else "array" for path in paths]


def named_leaves(
    arrays: list[_core.Array], structure: _core.Structure
) -> list[tuple[str, _core.Array]]:
    return list(zip(leaf_names(structure), arrays, strict=True))


def save(path: PathLike, tree: Tree, metadata: Mapping[str, str] | None = None) -> None:
    """Writes a tree in the format that the extension names: .safetensors, .npz or .npy.

    A leaf is named by the keys, fields and positions that lead to it, as in "layers.0.weight", and
    a lone array "array". Whatever happens, the path holds the whole of either the old file or the
    new one. Only safetensors has metadata.
    """
    _core.save(
        encode_path(path), named_leaves(*flatten_arrays(tree)), list((metadata or {}).items())
    )


def savez(file: PathLike, /, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """`save` with NumPy's conventions: ".npz" is added, and `args` are named arr_0, arr_1, ..."""
    named = {f"arr_{k}": x for k, x in enumerate(args)}
    if clashes := named.keys() & kwds.keys():
        message = f"savez has two arrays named {min(clashes)}; rename the keyword"
        raise located(errors.ValueError, message)
    path = os.fsdecode(encode_path(file)).removesuffix(".npz") + ".npz"
    save(path, {name: as_operand(x) for name, x in (named | kwds).items()})


def load(path: PathLike, like: Tree = None) -> Any:
    """The array in a .npy file, or the dict of those in a safetensors or .npz file.

    With `like`, a tree of arrays or `ShapeDtypeStruct`s, it gives that tree with its leaves from
    the file. Their names, types and shapes must be the file's.
    """
    if like is None:
        return _core.load(path)
    arrays, structure = flatten_like(like)
    return structure.unflatten(_core.load_like(path, named_leaves(arrays, structure)))


def load_metadata(path: PathLike) -> dict[str, str]:
    """The text that a safetensors file holds beside its arrays, none of which is read."""
    return _core.load_metadata(path)
