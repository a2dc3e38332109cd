"""Reductions over sliding windows, and the derivatives of pooling."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import adjoin as aj
from adjoin import Array
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._rules.elementwise import is_complex, larger, smaller
from adjoin.jax._rules.layout import padded, with_axes_at
from adjoin.jax._rules.reductions import folded, lowest
from adjoin.jax._translate import Equation, rule

#: A window with more elements than this is a loop.
_MOST_UNROLLED = 9


@dataclass(frozen=True)
class _Windows:
    """Each field has an entry for each axis. All but the last are named as in JAX."""

    window_dimensions: Sequence[int]
    window_strides: Sequence[int]
    padding: Sequence[Sequence[int]]
    base_dilation: Sequence[int]
    window_dilation: Sequence[int]
    counts: Sequence[int]

    @staticmethod
    def of(equation: Equation, counts: Sequence[int]) -> "_Windows":
        params, ones = equation.source.params, [1] * len(counts)
        names = (
            "window_dimensions",
            "window_strides",
            "padding",
            "base_dilation",
            "window_dilation",
        )
        sizes, strides, padding, spacings, dilations = (params.get(name, ones) for name in names)
        return _Windows(sizes, strides, padding, spacings, dilations, counts)

    def extended(self, x: Array, start: Array) -> Array:
        ends = zip(self.padding, self.base_dilation, strict=True)
        return padded(x, start, [(low, high, spacing - 1) for (low, high), spacing in ends])

    def fold(self, combine: Any, operands: Sequence[Array], starts: Sequence[Array]) -> list[Array]:
        """`combine(*totals, *elements)` goes through each window, and works on whole arrays too."""
        if 0 in self.counts:
            return [aj.zeros(self.counts, x.dtype) for x in operands]
        extended = list(map(self.extended, operands, starts))
        if math.prod(self.window_dimensions) > _MOST_UNROLLED:
            return folded(combine, list(map(self.gathered, extended)), starts, self.window_axes())
        totals = list(starts)
        for offsets in itertools.product(*map(range, self.window_dimensions)):
            key = tuple(
                slice(k * dilation, k * dilation + (count - 1) * stride + 1, stride)
                for k, dilation, count, stride in zip(
                    offsets, self.window_dilation, self.counts, self.window_strides, strict=True
                )
            )
            totals = combine(*totals, *(x[key] for x in extended))
        return totals

    def window_axes(self) -> tuple[int, ...]:
        return tuple(range(len(self.counts), 2 * len(self.counts)))

    def gathered(self, x: Array) -> Array:
        """With an axis for each of the result's, and then one for each of a window's."""
        rank = len(self.counts)

        def element(*at: Array) -> Array:
            steps = zip(
                at[:rank], self.window_strides, at[rank:], self.window_dilation, strict=True
            )
            return x[tuple(i * stride + k * dilation for i, stride, k, dilation in steps)]

        windows: Array = aj.tabulate((*self.counts, *self.window_dimensions), element)
        return windows

    def chosen(self, x: Array, companion: Array, select_prim: Any, *, skips_padding: bool) -> Array:
        """The companion's element at the first largest of each window, or the first smallest.

        XLA either skips the padding but counts a start that is like it, or does the opposite. That
        shows only at infinities and NaN.
        """
        is_max = select_prim.name == "ge"
        keeps = operator.ge if is_max else operator.le

        def combine(
            best: Array, held: Array, has_one: Array, new: Array, beside: Array, is_real: Array
        ) -> Any:
            is_kept = (~is_real | keeps(best, new)) if skips_padding else has_one & keeps(best, new)
            return aj.where(is_kept, best, new), aj.where(is_kept, held, beside), aj.asarray(True)

        starts = [
            lowest(x, is_largest_kept=is_max),
            aj.zeros((), companion.dtype),
            aj.asarray(False),
        ]
        return self.fold(combine, [x, companion, aj.ones(x.shape, aj.bool)], starts)[1]


def _reduce_window(equation: Equation, x: Array, **_: Any) -> Array:
    windows = _Windows.of(equation, equation.shape)
    kind = equation.name.removeprefix("reduce_window_")
    start = aj.zeros((), x.dtype) if kind == "sum" else lowest(x, is_largest_kept=kind == "max")
    if (
        math.prod(windows.window_dimensions) > _MOST_UNROLLED
        and 0 not in equation.shape
        and not is_complex(x)
    ):
        result: Array = getattr(aj, kind)(
            windows.gathered(windows.extended(x, start)), windows.window_axes()
        )
        return result
    combine = {"sum": aj.add, "max": larger, "min": smaller}[kind]
    return windows.fold(lambda total, new: [combine(total, new)], [x], [start])[0]


rule("reduce_window_sum")(_reduce_window)
rule("reduce_window_max", "reduce_window_min")(with_jax_derivative(_reduce_window))


@rule("reduce_window")
def _any_reduction(
    equation: Equation, *values: Array, jaxpr: Any, consts: Any, **_: Any
) -> list[Array]:
    def combine(*operands: Array) -> Any:
        arrays = aj.broadcast_arrays(*operands)
        return aj.tabulate(
            arrays[0].shape, lambda *at: equation.run(jaxpr, *consts, *(x[at] for x in arrays))
        )

    half = len(values) // 2
    return _Windows.of(equation, equation.shape).fold(combine, values[:half], values[half:])


@rule("select_and_gather_add")
def _tangent_of_pooling(
    equation: Equation, tangent: Array, x: Array, *, select_prim: Any, **_: Any
) -> Array:
    return _Windows.of(equation, equation.shape).chosen(x, tangent, select_prim, skips_padding=True)


@rule("select_and_scatter_add")
def _cotangent_of_pooling(
    equation: Equation, source: Array, x: Array, *, select_prim: Any, **_: Any
) -> Array:
    """Each element asks the windows that hold it whether they chose it, so nothing is scattered."""
    if source.size == 0:
        return aj.zeros_like(x)
    windows = _Windows.of(equation, source.shape)
    axes = [
        k
        for k in range(x.ndim)
        if (windows.window_dimensions[k], windows.window_strides[k], *windows.padding[k])
        != (1, 1, 0, 0)
    ]
    sizes = [x.shape[axis] for axis in axes]
    number = aj.int32 if math.prod(sizes) < 2**31 else aj.int64
    names = with_axes_at(
        aj.arange(1, math.prod(sizes) + 1, dtype=number).reshape(sizes), axes, x.ndim
    )
    chosen = windows.chosen(x, aj.broadcast_to(names, x.shape), select_prim, skips_padding=False)
    overlaps = [
        -(-windows.window_dimensions[axis] // windows.window_strides[axis]) for axis in axes
    ]

    def share(backs: Sequence[Any]) -> Array:
        choices, values, exists = chosen, source, aj.asarray(True)
        for axis, back in zip(axes, backs, strict=True):
            which = (aj.arange(x.shape[axis]) + windows.padding[axis][0]) // windows.window_strides[
                axis
            ] - back
            nearest = aj.clip(which, 0, source.shape[axis] - 1)
            exists &= with_axes_at(which == nearest, [axis], x.ndim)
            choices, values = aj.take(choices, nearest, axis), aj.take(values, nearest, axis)
        return aj.where(exists & (choices == names), values, 0)

    if math.prod(overlaps) <= _MOST_UNROLLED:
        return functools.reduce(aj.add, map(share, itertools.product(*map(range, overlaps))))
    total: Array = aj.fori_loop(
        0,
        math.prod(overlaps),
        lambda k, total: total + share(aj.unravel_index(k, overlaps)),
        aj.zeros_like(x),
    )
    return total
