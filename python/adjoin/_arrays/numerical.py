"""Differences, quadrature, interpolation and polynomials."""

from adjoin._arrays.conversion import as_operand
from adjoin._base.typing import ArrayLike
from adjoin._core import Array, library

__all__ = ["diff", "interp", "polyval", "trapezoid"]


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Each element minus the one before it, `n` times over, after adding any ends given."""
    middle = as_operand(x)

    def as_end(value: ArrayLike) -> Array:
        end = as_operand(value)
        if end.ndim > 0 or middle.ndim == 0:
            return end
        shape = [1 if k == axis % middle.ndim else size for k, size in enumerate(middle.shape)]
        return library.broadcast_to(end, shape)

    parts = [as_end(part) for part in (prepend, middle, append) if part is not None]
    return library.diff(library.concat(parts, axis) if len(parts) > 1 else middle, n, axis)


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1, axis: int = -1) -> Array:
    """The integral of samples `y`, at the places `x` or spaced by `dx`, by the trapezoidal rule."""
    return library.trapezoid(y, dx if x is None else x, axis)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
) -> Array:
    """The piecewise linear function through (`xp`, `fp`) at `x`. `xp` must ascend."""
    return library.interp(x, xp, fp, (left, right))


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial with coefficients `p`, from the highest power down, at `x`."""
    return library.polyval(p, x)
