"""Gathers, scatters and dynamic slices, whose windows are clamped or dropped as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax

import adjoin as aj
from adjoin import Array
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._rules.layout import with_axes_at
from adjoin.jax._translate import Equation, rule
from adjoin.jax._values import constant, holds_keys, packed_keys

_Mode = jax.lax.GatherScatterMode

#: Names an axis: ("batch", k) for one of the indices', and ("window", k) for one of the operand's.
_Axis: TypeAlias = tuple[str, int]


def _clamped(start: Array, size: int, length: int) -> Array:
    if start.dtype == aj.uint64:
        start = aj.minimum(start, length)
    return aj.clip(start.astype(aj.int64), 0, length - size)


def _windows(x: Array, starts: Sequence[Array], sizes: Sequence[int]) -> tuple[Any, ...]:
    return tuple(
        slice(None) if size == length else aj.window(_clamped(start, size, length), size)
        for start, size, length in zip(starts, sizes, x.shape, strict=True)
    )


@rule("dynamic_slice")
def _dynamic_slice(_: Equation, x: Array, *starts: Array, slice_sizes: Sequence[int]) -> Array:
    return x[_windows(x, starts, slice_sizes)]


@rule("dynamic_update_slice")
def _dynamic_update_slice(_: Equation, x: Array, update: Array, *starts: Array) -> Array:
    return (
        update if update.shape == x.shape else x.at[_windows(x, starts, update.shape)].set(update)
    )


@dataclass
class _Selection:
    """An index into the operand for all the windows, each moved to where it fits."""

    key: tuple[Any, ...]
    #: Those of what it selects.
    axes: list[_Axis]
    sizes: dict[_Axis, int]
    #: Whether each window fitted where it was. It has the batch's shape.
    fits: Array

    def arranged(self, x: Array, axes: Sequence[_Axis], order: Sequence[_Axis]) -> Array:
        """From these axes to others. Any that is not among both has size 1."""
        shared = [axis for axis in axes if axis in order]
        x = x[tuple(slice(None) if axis in order else 0 for axis in axes)]
        x = aj.permute_dims(x, [shared.index(axis) for axis in order if axis in shared])
        return with_axes_at(x, [k for k, axis in enumerate(order) if axis in shared], len(order))

    def fits_as(self, order: Sequence[_Axis]) -> Array:
        return self.arranged(self.fits, [("batch", k) for k in range(self.fits.ndim)], order)


def _select(
    shape: Sequence[int],
    indices: Array,
    sizes: Sequence[int],
    indexed: Sequence[int],
    batched: dict[int, int],
) -> _Selection:
    """`indexed` has the operand's axis for each index, and `batched` pairs its axes with theirs."""
    batch = [("batch", k) for k in range(indices.ndim - 1)]
    lengths = dict(zip(batch, indices.shape, strict=False))
    lengths |= {("window", axis): size for axis, size in enumerate(sizes)}
    fits = aj.ones(indices.shape[:-1], aj.bool)
    starts = {}
    for k, axis in enumerate(indexed):
        start = _clamped(indices[..., k], sizes[axis], shape[axis])
        fits &= start == indices[..., k].astype(aj.int64)
        if sizes[axis] < shape[axis]:
            starts[axis] = start
    for axis, k in batched.items():
        starts[axis] = with_axes_at(aj.arange(shape[axis]), [k], len(batch))
    if not batch:
        key: list[Any] = [aj.window(starts.get(axis, 0), size) for axis, size in enumerate(sizes)]
        return _Selection(tuple(key), list(lengths), lengths, fits)

    starts = starts or {0: aj.zeros((1,) * len(batch), aj.int64)}
    block = batch + [("window", axis) for axis in sorted(starts) if sizes[axis] != 1]
    key = [slice(0, size) for size in sizes]
    for axis, start in starts.items():
        key[axis] = with_axes_at(start, range(len(batch)), len(block))
        if sizes[axis] != 1:
            place = block.index(("window", axis))
            key[axis] += with_axes_at(aj.arange(sizes[axis]), [place], len(block))
    first = min(starts)
    key[first] = aj.broadcast_to(key[first], [lengths[axis] for axis in block])
    # As in NumPy, the axes of the index arrays come first unless those arrays stand together.
    sliced = [("window", axis) for axis in range(len(sizes)) if axis not in starts]
    place = first if max(starts) - first < len(starts) else 0
    return _Selection(tuple(key), sliced[:place] + block + sliced[place:], lengths, fits)


def _interleaved(rank: int, window_places: Sequence[int], kept: Sequence[int]) -> list[_Axis]:
    """The axes of a gather's result, or of a scatter's updates."""
    windows, batch = iter(kept), iter(range(rank))
    return [
        ("window", next(windows)) if place in window_places else ("batch", next(batch))
        for place in range(rank)
    ]


@rule("gather")
def _gather(
    equation: Equation,
    x: Array,
    indices: Array,
    *,
    dimension_numbers: Any,
    slice_sizes: Sequence[int],
    mode: Any,
    fill_value: Any,
) -> Array:
    numbers, shape = dimension_numbers, equation.shape
    if 0 in shape or x.ndim == 0:
        return aj.broadcast_to(x, shape) if x.ndim == 0 else aj.zeros(shape, x.dtype)
    batched = dict(
        zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True)
    )
    selection = _select(x.shape, indices, slice_sizes, numbers.start_index_map, batched)
    kept = [k for k in range(x.ndim) if k not in (*numbers.collapsed_slice_dims, *batched)]
    order = _interleaved(len(shape), numbers.offset_dims, kept)
    gathered = selection.arranged(x[selection.key], selection.axes, order)
    if mode != _Mode.FILL_OR_DROP:
        return gathered
    if holds_keys(equation.outputs[0]):
        fill = packed_keys(aj.full(2, fill_value, aj.uint32))
    else:
        fill = constant(fill_value, jax.core.ShapedArray((), equation.outputs[0].dtype))
    return aj.where(selection.fits_as(order), gathered, fill)


def _neutral(name: str, x: Array) -> Array:
    """An update that changes nothing."""
    if name in ("add", "subtract", "multiply"):
        zero = aj.zeros((), x.dtype)
        return zero + 1 if name == "multiply" else -zero if name == "add" else zero
    if x.dtype.kind in "iu":
        return aj.asarray(aj.iinfo(x).max if name == "min" else aj.iinfo(x).min, x.dtype)
    return aj.asarray(aj.inf if name == "min" else -aj.inf, x.dtype)


_METHODS = {
    "scatter": "set", "scatter-add": "add", "scatter-sub": "subtract", "scatter-mul": "multiply",
    "scatter-min": "min", "scatter-max": "max",
}  # fmt: skip


def _one_by_one(
    equation: Equation, x: Array, selection: _Selection, updates: Array, fits: Array
) -> Array:
    """For any function of the old element and the update."""
    params = equation.source.params
    places = aj.arange(x.size).reshape(x.shape)[selection.key]
    places, updates, fits = (each.ravel() for each in aj.broadcast_arrays(places, updates, fits))

    def step(k: Array, flat: Array) -> Array:
        old = flat[places[k]]
        (new,) = equation.run(params["update_jaxpr"], *params["update_consts"], old, updates[k])
        return flat.at[places[k]].set(aj.where(fits[k], new, old))

    result: Array = aj.fori_loop(0, places.size, step, x.ravel())
    return result.reshape(x.shape)


def _scatter(
    equation: Equation,
    x: Array,
    indices: Array,
    updates: Array,
    *,
    dimension_numbers: Any,
    mode: Any,
    update_jaxpr: Any,
    update_consts: Any,
) -> Array:
    numbers, method, shape = dimension_numbers, _METHODS[equation.name], x.shape
    if 0 in updates.shape or 0 in shape:
        return x
    batched = dict(
        zip(numbers.operand_batching_dims, numbers.scatter_indices_batching_dims, strict=True)
    )
    kept = [k for k in range(x.ndim) if k not in (*numbers.inserted_window_dims, *batched)]
    order = _interleaved(updates.ndim, numbers.update_window_dims, kept)
    x = aj.atleast_1d(x)
    lengths = dict(zip(order, updates.shape, strict=True))
    sizes = [lengths.get(("window", axis), 1) for axis in range(x.ndim)]
    selection = _select(x.shape, indices, sizes, numbers.scatter_dims_to_operand_dims, batched)
    updates = selection.arranged(updates, order, selection.axes)
    fits = aj.asarray(True) if mode == _Mode.CLIP else selection.fits_as(selection.axes)
    key = selection.key
    if method == "set":
        is_direct = update_jaxpr is None
    else:
        # No complex factor is neutral for an infinity.
        is_direct = x.dtype.kind != "b" and (x.dtype.kind != "c" or method in ("add", "subtract"))
    if not is_direct:
        result = _one_by_one(equation, x, selection, updates, fits)
    elif method != "set":
        result = getattr(x.at[key], method)(aj.where(fits, updates, _neutral(method, x)))
    elif indices.ndim == 1 or mode == _Mode.CLIP:
        result = x.at[key].set(updates if mode == _Mode.CLIP else aj.where(fits, updates, x[key]))
    else:
        axis = next(k for k, part in enumerate(key) if isinstance(part, Array))
        fits = with_axes_at(selection.fits, range(indices.ndim - 1), key[axis].ndim)
        past_the_end = aj.where(fits, key[axis], x.shape[axis])
        result = x.at[(*key[:axis], past_the_end, *key[axis + 1 :])].set(updates, mode="drop")
    return result if shape else result[0]


rule("scatter", "scatter-add", "scatter-sub", "scatter-mul")(_scatter)
rule("scatter-min", "scatter-max")(with_jax_derivative(_scatter))
