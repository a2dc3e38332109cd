"""XLA's general convolution.

JAX writes both gradients of a convolution as convolutions again: one of a dilated input, and one
with a window as large as an image. Each goes back to the gradient that it is, which has a kernel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import adjoin as aj
from adjoin import Array
from adjoin.jax._rules.layout import padded
from adjoin.jax._rules.products import widened_to
from adjoin.jax._translate import Equation, rule


@dataclass(frozen=True)
class _Geometry:
    """Each of the sequences has an entry for each spatial axis."""

    strides: Sequence[int]
    before: Sequence[int]
    spacings: Sequence[int]
    dilations: Sequence[int]
    lengths: Sequence[int]
    groups: int

    def reaches(self, weight: Array) -> list[int]:
        return [(n - 1) * d + 1 for n, d in zip(weight.shape[2:], self.dilations, strict=True)]

    def after(self, x: Array, weight: Array) -> list[int]:
        """The padding with which the last window ends exactly at the end."""
        return [
            (self.lengths[k] - 1) * self.strides[k] + reach - self.before[k]
            - ((x.shape[k + 2] - 1) * self.spacings[k] + 1)
            for k, reach in enumerate(self.reaches(weight))
        ]  # fmt: skip


def _pad_space(
    x: Array, before: Sequence[int], after: Sequence[int], between: Sequence[int]
) -> Array:
    config = [(0, 0, 0), (0, 0, 0), *zip(before, after, between, strict=True)]
    return padded(x, aj.zeros((), x.dtype), config)


def _split_signs(widths: Sequence[int]) -> tuple[list[int], list[int]]:
    return [max(width, 0) for width in widths], [min(width, 0) for width in widths]


def _swap_within_groups(x: Array, groups: int) -> Array:
    """From (groups * a, b, ...) to (groups * b, a, ...)."""
    rows, columns, *space = x.shape
    swapped = aj.swapaxes(x.reshape(groups, rows // groups, columns, *space), 1, 2)
    return swapped.reshape(groups * columns, rows // groups, *space)


def _as_input_gradient(x: Array, weight: Array, geometry: _Geometry) -> Array:
    reaches = geometry.reaches(weight)
    (before, short_before), (after, short_after) = (
        _split_signs([reach - 1 - width for reach, width in zip(reaches, widths, strict=True)])
        for widths in (geometry.before, geometry.after(x, weight))
    )
    turned = _swap_within_groups(aj.flip(weight, tuple(range(2, x.ndim))), geometry.groups)
    y = aj.nn.conv_transpose(
        x, turned, None, geometry.spacings, before, 0, geometry.groups, geometry.dilations,
        padding_after=after,
    )  # fmt: skip
    return _pad_space(y, [-n for n in short_before], [-n for n in short_after], [0] * len(before))


def _convolve(x: Array, weight: Array, geometry: _Geometry) -> Array:
    """The axes are the batch or the outputs, the channels, and then space."""
    if x.dtype.kind == "c":
        (a, b), (c, d) = (
            [_convolve(p, q, geometry) for q in (weight.real, weight.imag)]
            for p in (x.real, x.imag)
        )
        return aj.complex(a - d, b + c)
    if x.dtype == aj.bool:
        return _convolve(x.astype(aj.int32), weight.astype(aj.int32), geometry) != 0
    none, groups = [0] * (x.ndim - 2), geometry.groups
    if max(geometry.spacings) > 1:
        reaches = geometry.reaches(weight)
        has_image = all(
            min(n + 1, r) > 0
            for widths in (geometry.before, geometry.after(x, weight))
            for n, r in zip(widths, reaches, strict=True)
        )
        if max(geometry.strides) == 1 and has_image:
            return _as_input_gradient(x, weight, geometry)
        x = _pad_space(x, none, none, [spacing - 1 for spacing in geometry.spacings])
        geometry = replace(geometry, spacings=[1] * len(none))
    before, cut_before = _split_signs(geometry.before)
    after, cut_after = _split_signs(geometry.after(x, weight))
    if any(
        size + a + b <= 0 for size, a, b in zip(x.shape[2:], cut_before, cut_after, strict=True)
    ):
        return aj.zeros((x.shape[0], weight.shape[0], *geometry.lengths), x.dtype)
    x = _pad_space(x, cut_before, cut_after, none)
    if x.dtype.kind in "iu" or math.prod(weight.shape[2:]) <= math.prod(geometry.lengths):
        return aj.nn.conv(
            x,
            weight,
            None,
            geometry.strides,
            before,
            geometry.dilations,
            groups,
            padding_after=after,
        )

    images = aj.swapaxes(_swap_within_groups(aj.swapaxes(x, 0, 1), groups), 0, 1)

    def forward(filters: Array) -> Array:
        return aj.nn.conv(
            images,
            filters,
            None,
            geometry.dilations,
            before,
            geometry.strides,
            groups,
            padding_after=after,
        )

    filters = aj.zeros((weight.shape[0], x.shape[0], *geometry.lengths), x.dtype)
    return aj.swapaxes(aj.vjp(forward, filters)[1](aj.swapaxes(weight, 0, 1))[0], 0, 1)


@rule("conv_general_dilated")
def _conv(
    equation: Equation,
    x: Array,
    weight: Array,
    *,
    window_strides: Sequence[int],
    padding: Sequence[Sequence[int]],
    lhs_dilation: Sequence[int],
    rhs_dilation: Sequence[int],
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    preferred_element_type: Any,
) -> Array:
    if 0 in (*equation.shape, *x.shape, *weight.shape):
        return aj.zeros(equation.shape, equation.dtype)
    x_order, weight_order, order = dimension_numbers
    x, weight = widened_to(
        equation.dtype, aj.permute_dims(x, x_order), aj.permute_dims(weight, weight_order)
    )
    if batch_group_count > 1:
        x = aj.swapaxes(_swap_within_groups(x, batch_group_count), 0, 1)
    geometry = _Geometry(
        window_strides, [low for low, _ in padding], lhs_dilation, rhs_dilation,
        [equation.shape[axis] for axis in order[2:]], feature_group_count * batch_group_count,
    )  # fmt: skip
    if x.ndim == 2:
        point = _Geometry([1], [0], [1], [1], [1], geometry.groups)
        y = _convolve(x[..., None], weight[..., None], point)[..., 0]
    else:
        y = _convolve(x, weight, geometry)
    return aj.permute_dims(y, [order.index(axis) for axis in range(y.ndim)])
