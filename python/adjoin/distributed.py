"""Several processes, or ranks, that run one program and communicate through MPI.

    mpirun -n 4 python train.py

A collective is an effect: every rank must reach the same ones in the same order, with trees of the
same keys, types and shapes. The leaves of a tree travel together. Under a derivative, all
ranks differentiate together, so a gradient is that of the sum of all ranks' results.

The first call of anything here connects to the other ranks, and so may wait for them. A program
that no launcher has started is rank 0 of 1, and loads no MPI.
"""

import functools
import sys
import traceback
from collections.abc import Mapping
from types import TracebackType
from typing import Any

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import PathLike, Tree
from adjoin._files import leaf_names, named_leaves
from adjoin._hooks import encode_path
from adjoin._trees.structure import arrays_like, flatten_arrays
from adjoin.data import Dataset

__all__ = [
    "all_gather", "all_mean", "all_sum", "broadcast", "exchange", "rank", "reduce_scatter", "save",
    "shard", "size",
]  # fmt: skip


@functools.cache
def _joined() -> Any:
    """The native functions. From now on, an uncaught exception ends every rank."""
    report = sys.excepthook

    def end_job(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        try:
            report(kind, error, at)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            cause = "".join(traceback.format_exception_only(error)).strip()
            _core.distributed.end_job(cause.encode(errors="replace").decode())

    if _core.distributed.size() > 1:
        sys.excepthook = end_job
    return _core.distributed


def _on_leaves(function: Any, tree: Tree, *options: Any) -> Tree:
    arrays, structure = flatten_arrays(tree)
    return structure.unflatten(function(leaf_names(structure), arrays, *options))


def rank() -> int:
    """This process's number, from 0."""
    return int(_joined().rank())


def size() -> int:
    """How many ranks there are."""
    return int(_joined().size())


def all_sum(tree: Tree) -> Tree:
    """The sum over the ranks. Integers wrap, and bools are counted in int64."""
    return _on_leaves(_joined().all_sum, tree)


def all_mean(tree: Tree) -> Tree:
    """The mean over the ranks, as of a tree of gradients. Integers and bools give float64."""
    return _on_leaves(_joined().all_mean, tree)


def all_gather(tree: Tree) -> Tree:
    """Every rank's leaves, along a new first axis."""
    return _on_leaves(_joined().all_gather, tree)


def reduce_scatter(tree: Tree) -> Tree:
    """Each leaf has a row for each rank. Rank r gets row r, summed over the ranks."""
    return _on_leaves(_joined().reduce_scatter, tree)


def broadcast(tree: Tree, root: int = 0) -> Tree:
    """Gives every rank the root's tree. The others' trees supply only types and shapes."""
    return _on_leaves(_joined().broadcast, tree, root)


def exchange(to_previous: Tree, to_next: Tree, *, periodic: bool = False) -> tuple[Tree, Tree]:
    """Sends two trees of one type to the ranks on either side: `(from_previous, from_next)`.

    If it is `periodic`, the first and the last rank are neighbours. Otherwise each gets zeros
    from its outer side.
    """
    first, structure = flatten_arrays(to_previous)
    second = arrays_like(structure, to_next, "the two trees of exchange")
    both = _joined().exchange(leaf_names(structure), first, second, bool(periodic))
    return structure.unflatten(both[: len(first)]), structure.unflatten(both[len(first) :])


def shard(dataset: Dataset) -> Dataset:
    """This rank's share: every `size()`th sample, without the last few that would be uneven.

    A loader's position in it is the same on all ranks. Among several ranks, an undamaged sample
    replaces each damaged one, so that their batches stay equal.
    """
    if not isinstance(dataset, Dataset):
        message = f"shard takes a Dataset, not {type(dataset).__name__}; use aj.data.from_arrays"
        raise located(errors.TypeError, message)
    return dataset._then(_joined().shard(dataset._native))


def save(path: PathLike, tree: Tree, metadata: Mapping[str, str] | None = None) -> None:
    """`aj.save` of rank 0's tree. Every rank calls it, and returns once the file is whole."""
    leaves = named_leaves(*flatten_arrays(tree))
    _joined().save(encode_path(path), leaves, list((metadata or {}).items()))
