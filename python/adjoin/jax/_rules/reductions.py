"""Reductions, running totals and sorting."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax

import adjoin as aj
from adjoin import Array
from adjoin.jax._refusals import Lack
from adjoin.jax._rules.bits import in_total_order
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._rules.elementwise import is_complex, larger, smaller
from adjoin.jax._translate import Equation, rule


def _axes_last(x: Array, axes: Sequence[int]) -> Array:
    """With these axes as one."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [*(x.shape[axis] for axis in others), math.prod(x.shape[axis] for axis in axes)]
    return aj.permute_dims(x, [*others, *sorted(axes)]).reshape(shape)


def folded(
    combine: Callable[..., Any],
    operands: Sequence[Array],
    starts: Sequence[Array],
    axes: Sequence[int],
) -> list[Array]:
    """`combine(*totals, *elements)` gives the next totals."""
    rows = [_axes_last(x, axes) for x in operands]
    *shape, length = rows[0].shape

    def fold(*place: Array) -> Any:
        def step(k: Array, totals: list[Array]) -> list[Array]:
            return list(combine(*totals, *(row[(*place, k)] for row in rows)))

        return aj.fori_loop(0, length, step, list(starts)) if length else list(starts)

    return list(aj.tabulate(shape, fold))


@rule("reduce")
@with_jax_derivative
def _reduce(
    equation: Equation, *values: Array, computation: Any, jaxpr: Any, dimensions: Any
) -> Any:
    half = len(values) // 2
    return folded(functools.partial(equation.run, jaxpr), values[:half], values[half:], dimensions)


@rule("reduce_sum", "reduce_prod")
def _total(equation: Equation, x: Array, *, axes: Sequence[int]) -> Array:
    return (aj.sum if equation.name == "reduce_sum" else aj.prod)(x, tuple(axes))


def lowest(x: Array, *, is_largest_kept: bool) -> Array:
    """What every element beats."""
    if x.dtype.kind in "iu":
        return aj.asarray(aj.iinfo(x).min if is_largest_kept else aj.iinfo(x).max, x.dtype)
    if x.dtype.kind == "b":
        return aj.asarray(not is_largest_kept)
    return aj.asarray(-aj.inf if is_largest_kept else aj.inf, x.dtype)


@rule("reduce_max", "reduce_min")
def _extreme(equation: Equation, x: Array, *, axes: Sequence[int]) -> Array:
    is_max = equation.name == "reduce_max"
    if x.size and not is_complex(x):
        return (aj.max if is_max else aj.min)(x, tuple(axes))
    choose = larger if is_max else smaller
    return folded(lambda a, b: [choose(a, b)], [x], [lowest(x, is_largest_kept=is_max)], axes)[0]


@rule("psum", "pmax", "pmin")
def _collective(
    equation: Equation, x: Array, *, axes: Sequence[Any], axis_index_groups: Any
) -> Array:
    """JAX's `vmap` turns the name of its axis into a number."""
    if axis_index_groups is not None or not all(isinstance(axis, int) for axis in axes):
        raise Lack(f"sharding over devices, by {equation.name}")
    reduce = getattr(jax.lax, f"reduce_{equation.name[1:]}")
    return equation.expand(lambda x: reduce(x, [axis % x.ndim for axis in axes]), x)[0]


@rule("reduce_and", "reduce_or", "reduce_xor")
def _bitwise(equation: Equation, x: Array, *, axes: Sequence[int]) -> Array:
    name = equation.name.removeprefix("reduce_")
    if x.dtype == aj.bool and name != "xor":
        return (aj.all if name == "and" else aj.any)(x, tuple(axes))
    combine, zero = getattr(operator, f"__{name}__"), aj.zeros((), x.dtype)
    return folded(lambda a, b: [combine(a, b)], [x], [~zero if name == "and" else zero], axes)[0]


@rule("argmax", "argmin")
def _position(equation: Equation, x: Array, *, axes: Sequence[int], index_dtype: Any) -> Array:
    return (aj.argmax if equation.name == "argmax" else aj.argmin)(x, *axes)


@rule("cumsum", "cumprod", "cumlogsumexp")
def _running(equation: Equation, x: Array, *, axis: int, reverse: bool) -> Array:
    if equation.name in ("cumsum", "cumprod"):
        forward = getattr(aj, equation.name)
        totals: Array = (
            aj.flip(forward(aj.flip(x, axis), axis), axis) if reverse else forward(x, axis)
        )
    else:
        combine = {"cummax": larger, "cummin": smaller, "cumlogsumexp": aj.logaddexp}[equation.name]
        totals = aj.associative_scan(combine, x, reverse, axis)
    return totals


rule("cummax", "cummin")(with_jax_derivative(_running))


@rule("sort")
def _sort(_: Equation, *operands: Array, dimension: int, is_stable: bool, num_keys: int) -> Any:
    keys = [p for x in operands[:num_keys] for p in ((x.real, x.imag) if is_complex(x) else (x,))]
    if len(keys) == len(operands) == 1:
        return aj.sort(keys[0], dimension)
    order = aj.lexsort(keys[::-1], dimension)
    return [aj.take_along_axis(x, order, dimension) for x in operands]


@rule("top_k")
def _top_k(_: Equation, x: Array, *, k: int, axis: int, is_stable: bool = True) -> Any:
    places = aj.top_k(in_total_order(x), k, axis=axis)[1]
    return aj.take_along_axis(x, places, axis), places


@rule("approx_top_k")
def _approx_top_k(
    equation: Equation, x: Array, *, reduction_dimension: int, is_max_k: bool, **_: Any
) -> Any:
    """Exact, as XLA's is on a CPU."""
    axis = reduction_dimension % x.ndim
    places = aj.top_k(x if is_max_k else -x, equation.shape[axis], axis=axis)[1]
    return aj.take_along_axis(x, places, axis), places
