"""Polynomials as vectors of coefficients, from the highest power down.

Leading zeros are kept, so that sizes do not depend on the data. `trim_zeros(p, "f")` removes them.
"""

from typing import Any

from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Size
from adjoin._core import Array, library

__all__ = [
    "poly", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub", "roots",
    "vander",
]  # fmt: skip


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The sum of two polynomials."""
    return library.polyadd(a1, a2)


def polysub(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The difference of two polynomials."""
    return library.polysub(a1, a2)


def polymul(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The product of two polynomials."""
    return library.polymul(a1, a2)


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
    """The quotient, and a remainder that is shorter than `v` but has at least one coefficient."""
    quotient, remainder = library.polydiv(u, v)
    return quotient, remainder


def polyder(p: ArrayLike, m: int = 1) -> Array:
    """The derivative of order `m`."""
    return library.polyder(p, m)


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Array:
    """The integral of order `m`. `k` has a constant for each integration, or one for all."""
    return library.polyint(p, m, 0 if k is None else k)


def poly(seq_of_zeros: ArrayLike) -> Array:
    """The polynomial with a leading 1 that has these roots, or a matrix's eigenvalues."""
    return library.poly(seq_of_zeros)


def roots(p: ArrayLike, *, strip_zeros: bool = True) -> Array:
    """The complex roots, by their real and then their imaginary parts.

    Their number depends on the data, unless `strip_zeros` is false. A leading zero then gives NaN.
    """
    return library.roots(p, bool(strip_zeros))


def vander(x: ArrayLike, N: Size | None = None, increasing: bool = False) -> Array:
    """A row of `N` powers for each element of a vector. By default the matrix is square."""
    return library.vander(x, N, bool(increasing))


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: ArrayLike | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """The least-squares polynomial through a vector `y`, or through each column of a matrix.

    Args:
        w: A factor for each point's residual, such as 1 / sigma.
        full: Gives (coefficients, residuals, rank, singular values, rcond).
        cov: Gives the coefficients and their covariance matrix. It is scaled by the residuals,
            unless `cov` is "unscaled".
    """
    known_errors = choose("cov", cov, {False: None, True: 0, "unscaled": 1})
    fit = tuple(library.polyfit(x, y, deg, (rcond, w)))
    if full:
        return fit
    if known_errors is None:
        return fit[0]
    return fit[0], library.polyfit_covariance(x, y, deg, (rcond, w), known_errors)
