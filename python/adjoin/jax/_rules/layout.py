"""Primitives that make arrays or move their elements."""

import itertools
from collections.abc import Sequence
from typing import Any

import adjoin as aj
from adjoin import Array
from adjoin.jax._refusals import Lack
from adjoin.jax._translate import Equation, rule
from adjoin.jax._values import zeros_for


@rule(
    "copy", "layout_constraint", "name", "optimization_barrier", "pvary", "random_clone",
    "relayout", "reshard", "sharding_constraint", "stage", "with_memory_space_constraint",
    "xla_metadata_value", "device_put",
)  # fmt: skip
def _unchanged(_: Equation, *operands: Array, **_hints: Any) -> Sequence[Array]:
    return operands


@rule("empty", "empty2", "create_token", "after_all", "dce_sink")
def _anything(equation: Equation, *_: Array, **_hints: Any) -> list[Array]:
    return list(map(zeros_for, equation.outputs))


@rule("tie")
def _tie(_: Equation, _first: Array, second: Array) -> Array:
    return second


@rule("shard_map", "all_gather", "all_to_all", "ppermute", "axis_index")
def _sharded(equation: Equation, *_: Array, **_hints: Any) -> Array:
    raise Lack(f"sharding over devices, by {equation.name}")


def with_axes_at(x: Array, axes: Sequence[int], rank: int) -> Array:
    """Its axes in these places among so many, with axes of size 1 in between."""
    return x[tuple(slice(None) if axis in axes else None for axis in range(rank))]


@rule("iota")
def _iota(equation: Equation, *, dtype: Any, shape: tuple[int, ...], dimension: int) -> Array:
    line = aj.arange(shape[dimension]).astype(equation.dtype)
    return aj.broadcast_to(with_axes_at(line, [dimension], len(shape)), shape)


@rule("broadcast_in_dim")
def _broadcast(
    _: Equation, x: Array, *, shape: tuple[int, ...], broadcast_dimensions: Sequence[int]
) -> Array:
    order = sorted(range(x.ndim), key=broadcast_dimensions.__getitem__)
    if order != list(range(x.ndim)):
        x = aj.permute_dims(x, order)
    spread = with_axes_at(x, broadcast_dimensions, len(shape)) if x.ndim else x
    return spread if spread.shape == shape else aj.broadcast_to(spread, shape)


@rule("reshape")
def _reshape(_: Equation, x: Array, *, new_sizes: Any, dimensions: Sequence[int] | None) -> Array:
    return (x if dimensions is None else aj.permute_dims(x, dimensions)).reshape(new_sizes)


@rule("squeeze")
def _squeeze(_: Equation, x: Array, *, dimensions: Sequence[int]) -> Array:
    return aj.squeeze(x, tuple(dimensions))


@rule("transpose")
def _transpose(_: Equation, x: Array, *, permutation: Sequence[int]) -> Array:
    return aj.permute_dims(x, permutation)


@rule("rev")
def _rev(_: Equation, x: Array, *, dimensions: Sequence[int]) -> Array:
    return aj.flip(x, tuple(dimensions))


@rule("concatenate")
def _concatenate(_: Equation, *parts: Array, dimension: int) -> Array:
    return aj.concat(parts, axis=dimension)


@rule("stack")
def _stack(_: Equation, *parts: Array, axis: int) -> Array:
    return aj.stack(parts, axis=axis)


@rule("unstack")
def _unstack(_: Equation, x: Array, *, axis: int) -> Sequence[Array]:
    return aj.unstack(x, axis=axis)


@rule("split")
def _split(_: Equation, x: Array, *, sizes: Sequence[int], axis: int) -> list[Array]:
    ends = itertools.pairwise(itertools.accumulate(map(int, sizes), initial=0))
    return [x[(*[slice(None)] * axis, slice(start, end))] for start, end in ends]


@rule("tile")
def _tile(_: Equation, x: Array, *, reps: Sequence[int]) -> Array:
    return aj.tile(x, tuple(reps))


@rule("slice")
def _slice(_: Equation, x: Array, *, start_indices: Any, limit_indices: Any, strides: Any) -> Array:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def padded(x: Array, value: Array, config: Sequence[Sequence[int]]) -> Array:
    """Each axis has so many elements before, after and between. A negative number removes some."""
    for axis, (_, _, between) in enumerate(config):
        if between and (size := x.shape[axis]) > 1:
            places = aj.arange((size - 1) * (between + 1) + 1)
            is_kept = with_axes_at(places % (between + 1) == 0, [axis], x.ndim)
            x = aj.where(is_kept, aj.take(x, places // (between + 1), axis), value)
    widths = [(max(before, 0), max(after, 0)) for before, after, _ in config]
    if any(map(any, widths)):
        x = aj.pad(x, widths, constant_values=value)
    cuts = zip(config, x.shape, strict=True)
    return x[tuple(slice(max(-low, 0), size + min(high, 0)) for (low, high, _), size in cuts)]


@rule("pad")
def _pad(_: Equation, x: Array, value: Array, *, padding_config: Any) -> Array:
    return padded(x, value, padding_config)
