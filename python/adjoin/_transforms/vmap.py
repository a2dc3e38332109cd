"""`vmap`, which applies a function to each row of a batch."""

from typing import Any

from adjoin import _core
from adjoin._arrays.manipulation import moveaxis
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import Function, Tree
from adjoin._core import Array
from adjoin._transforms.arguments import named_like, replaced
from adjoin._trees.structure import Results, subtrees

__all__ = ["vmap"]


def _axis_for_each_leaf(axes: Tree, tree: Tree, what: str) -> list[int | None]:
    chosen, prefix = _core.flatten(axes, lambda node: node is None)
    for axis in chosen:
        if axis is not None and not hasattr(axis, "__index__"):
            raise located(errors.TypeError, f"an axis of vmap is an int or None, not {axis!r}")
    parts = subtrees(prefix, tree, what)
    return [axis for axis, part in zip(chosen, parts, strict=True) for _ in _core.flatten(part)[0]]


def _check_sizes(arrays: list[Array], axes: list[Any], axis_size: int | None) -> None:
    if not arrays and axis_size is None:
        message = "vmap has nothing to map over; give an array an axis in in_axes, or set axis_size"
        raise located(errors.ValueError, message)
    for array, axis in zip(arrays, axes, strict=True):
        if not -array.ndim <= axis < array.ndim:
            raise located(
                errors.ShapeError,
                f"vmap cannot map over axis {axis} of an array of shape {array.shape}; give it "
                "None in in_axes",
            )
        size = array.shape[axis]
        if axis_size is not None and isinstance(size, int) and size != axis_size:
            message = (
                f"vmap has an axis_size of {axis_size}, but an axis of {size}; make them equal"
            )
            raise located(errors.ShapeError, message)


def vmap(
    fun: Function, in_axes: Tree = 0, out_axes: Tree = 0, *, axis_size: int | None = None
) -> Function:
    """`fun` applied to each slice of its arguments, with the results stacked.

    Args:
        in_axes: The axis to map over, or None to pass a value whole. It is one for all arguments,
            or a tuple with a prefix of each one's tree. Keyword arguments are mapped over axis 0.
        out_axes: Where the mapped axis goes, as a prefix of the result's tree. None is for a
            result that is the same in each instance.
        axis_size: The number of instances. Needed only if nothing is mapped.
    """
    require_callable(fun, "vmap")
    prefix = tuple(in_axes) if isinstance(in_axes, list) else in_axes

    def mapped(*args: Any, **kwargs: Any) -> Tree:
        leaves, inputs = _core.flatten((args, kwargs))
        axes = _axis_for_each_leaf(prefix, args, "in_axes and the arguments of vmap")
        axes += [0] * (len(leaves) - len(axes))
        positions = [k for k, axis in enumerate(axes) if axis is not None]
        arrays = _core.leaf_arrays([leaves[k] for k in positions])
        mapped_axes = [axes[k] for k in positions]
        _check_sizes(arrays, mapped_axes, axis_size)
        results = Results()
        destinations: list[int | None] = []

        def instance(rows: list[Array]) -> list[Array]:
            own_args, own_kwargs = inputs.unflatten(replaced(leaves, positions, rows))
            result = fun(*own_args, **own_kwargs)
            outputs = results.record(result)
            destinations[:] = _axis_for_each_leaf(out_axes, result, "out_axes and vmap's result")
            for output, axis in zip(outputs, destinations, strict=True):
                if axis is None and _core.depends_on(output, rows):
                    message = (
                        "a result with out_axes=None depends on a mapped argument; use an axis"
                    )
                    raise located(errors.ValueError, message)
            return outputs

        if arrays:
            stacked = _core.vmap(instance, arrays, mapped_axes)
        else:
            stacked = _core.tabulate(axis_size, lambda _: instance([]))
        return results.fill(
            [_place(x, axis) for x, axis in zip(stacked, destinations, strict=True)]
        )

    return named_like(fun, mapped)


def _place(stacked: Array, axis: int | None) -> Array:
    if axis is None:
        if isinstance(stacked.shape[0], int) and stacked.shape[0] == 0:
            message = "an empty batch has no instance to give a result with out_axes=None; "
            raise located(errors.ShapeError, message + "compute that outside vmap")
        return stacked[0]
    return stacked if axis == 0 else moveaxis(stacked, 0, axis)
