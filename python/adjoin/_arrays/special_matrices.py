"""The part of `linalg` that builds matrices of special forms. Vectors may have leading axes."""

from adjoin._base.dtypes import int64
from adjoin._base.typing import ArrayLike, DTypeLike, Size
from adjoin._core import Array, library
from adjoin._core import linalg as _native


def block_diag(*arrs: ArrayLike) -> Array:
    """The matrices along a diagonal, with zeros elsewhere. A vector counts as one row."""
    return _native.block_diag(arrs)


def toeplitz(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """Constant along its diagonals, with the first column `c` and first row `r` or `conj(c)`."""
    return _native.toeplitz(c, library.conj(c) if r is None else r)


def hankel(c: ArrayLike, r: ArrayLike | None = None) -> Array:
    """Constant along its antidiagonals, with the first column `c` and last row `r` or zeros."""
    return _native.hankel(c, library.full_like(c, 0, None) if r is None else r)


def circulant(c: ArrayLike) -> Array:
    """The matrix whose columns are `c`, rolled one place further each."""
    return _native.circulant(c)


def companion(a: ArrayLike) -> Array:
    """The matrix whose eigenvalues are the roots of a polynomial, given from its highest power."""
    return _native.companion(a)


def fiedler(a: ArrayLike) -> Array:
    """The matrix of `abs(a[i] - a[j])`."""
    return _native.fiedler(a)


def hilbert(n: Size) -> Array:
    """The matrix of `1 / (i + j + 1)`."""
    return _native.hilbert(n)


def hadamard(n: Size, dtype: DTypeLike = int64) -> Array:
    """Sylvester's matrix of 1 and -1 with orthogonal rows, for an `n` that is a power of two."""
    return _native.hadamard(n, dtype)
