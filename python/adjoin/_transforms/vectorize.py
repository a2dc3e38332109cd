"""NumPy's ways to map a function over axes, by `vmap`. The function is traced once."""

import functools
import re
from collections.abc import Collection
from typing import Any

from adjoin._arrays.conversion import as_operand
from adjoin._arrays.layout import broadcast_shapes
from adjoin._arrays.manipulation import expand_dims, moveaxis, squeeze
from adjoin._base import errors
from adjoin._base.errors import located, require_callable
from adjoin._base.typing import ArrayLike, Function, Positions, Size
from adjoin._core import Array
from adjoin._transforms.vmap import vmap

__all__ = ["apply_along_axis", "apply_over_axes", "vectorize"]

#: The names of the last axes of one argument or result.
Core = list[str]

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_CORES = rf"{_CORE}(?:,{_CORE})*"


def _parse(signature: str) -> tuple[list[Core], list[Core]]:
    match = re.fullmatch(rf"({_CORES})->({_CORES})", "".join(signature.split()))
    if match is None:
        message = f"{signature!r} is not a signature; write one like '(m,n),(n)->(m)'"
        raise located(errors.ValueError, message)
    inputs, outputs = (
        [re.findall(r"\w+", core) for core in re.findall(_CORE, side)] for side in match.groups()
    )
    return inputs, outputs


def _check_cores(arrays: list[Array], cores: list[Core], sizes: dict[str, int], what: str) -> None:
    """Checks arrays against a side of the signature, and notes their constant sizes by name."""
    if len(arrays) != len(cores):
        message = f"the signature has {len(cores)} {what}s, but there are {len(arrays)}"
        raise located(errors.TypeError, message + "; give it an entry for each")
    for x, core in zip(arrays, cores, strict=True):
        fits = x.ndim == len(core) or (x.ndim > len(core) and what == "argument")
        for name, size in zip(core[::-1], x.shape[::-1], strict=False):
            fits &= not isinstance(size, int) or sizes.setdefault(name, size) == size
        if not fits:
            message = f"the {what} of shape {x.shape} does not fit ({','.join(core)}), with {sizes}"
            raise located(errors.ShapeError, message + "; reshape it, or change the signature")


def _is_one(size: Size) -> bool:
    return isinstance(size, int) and size == 1


def _map_leading_axes(f: Function, arrays: list[Array], cores: list[Core]) -> Any:
    """An array is not copied along the axes that it is broadcast over."""
    leading = [x.shape[: x.ndim - len(core)] for x, core in zip(arrays, cores, strict=True)]
    batch = broadcast_shapes(*leading)
    for back, size in enumerate(batch[::-1], 1):
        axes = [0 if len(own) >= back and not _is_one(own[-back]) else None for own in leading]
        f = vmap(f, tuple(axes), axis_size=1 if _is_one(size) else None)
    ones = [[axis for axis, size in enumerate(own) if _is_one(size)] for own in leading]
    return f(*map(squeeze, arrays, ones))


def vectorize(
    pyfunc: Function, *, excluded: Collection[int | str] = (), signature: str | None = None
) -> Function:
    """A function of scalars as one of arrays, which broadcast.

    Args:
        excluded: The positions and keywords of arguments that are passed on as they are.
        signature: For a function of arrays, the names of their axes, as in "(m,n),(n)->(m)". Only
            the axes before those are mapped over.
    """
    require_callable(pyfunc, "vectorize")
    inputs, outputs = (None, None) if signature is None else _parse(signature)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **kwargs: Any) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        mapped = [key for key, x in given.items() if key not in excluded and x is not None]
        arrays = [as_operand(given[key]) for key in mapped]
        cores = inputs or [[] for _ in arrays]
        sizes: dict[str, int] = {}
        _check_cores(arrays, cores, sizes, "argument")

        def instance(*parts: Array) -> Any:
            own = given | dict(zip(mapped, parts, strict=True))
            result = pyfunc(*(own[k] for k in range(len(args))), **{k: own[k] for k in kwargs})
            results = list(map(as_operand, result if isinstance(result, tuple) else [result]))
            _check_cores(results, outputs or [[] for _ in results], sizes, "result")
            return tuple(results) if isinstance(result, tuple) else results[0]

        return _map_leading_axes(instance, arrays, cores)

    return vectorized


def apply_along_axis(
    func1d: Function, axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """`func1d` of each vector along an axis. The axes of its result take the place of that one."""
    require_callable(func1d, "apply_along_axis")
    vectors = moveaxis(arr, axis, -1)

    def mapped(vector: Array) -> Array:
        return as_operand(func1d(vector, *args, **kwargs))

    f: Function = mapped
    others = vectors.ndim - 1
    for _ in range(others):
        f = vmap(f)
    result = f(vectors)
    first = axis % vectors.ndim
    return moveaxis(result, range(others, result.ndim), range(first, first + result.ndim - others))


def apply_over_axes(func: Function, a: ArrayLike, axes: Positions) -> Array:
    """`func(a, axis)` for each axis in turn. An axis that it drops is put back with size 1."""
    require_callable(func, "apply_over_axes")
    result = as_operand(a)
    rank = result.ndim
    for axis in axes if isinstance(axes, Collection) else [axes]:
        result = as_operand(func(result, axis + rank if axis < 0 else axis))
        if result.ndim == rank - 1:
            result = expand_dims(result, axis)
        if result.ndim != rank:
            message = f"the function of apply_over_axes took rank {rank} to {result.ndim}"
            raise located(errors.ShapeError, message + "; keep the axis, or drop only that one")
    return result
