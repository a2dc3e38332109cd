"""Linear algebra. A matrix is the last two axes of an array, and leading axes broadcast.

Bad values never raise: a singular system gives inf or NaN, and a factorisation that fails NaN.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from adjoin._arrays import manipulation, products
from adjoin._arrays.manipulation import matrix_transpose
from adjoin._arrays.products import cross, matmul, outer, tensordot, vecdot
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Axes, DTypeLike
from adjoin._core import Array
from adjoin._core import linalg as _native

__all__ = [
    "cho_solve", "cholesky", "cross", "det", "diagonal", "eigh", "eigvalsh", "inv", "lstsq",
    "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "norm", "outer",
    "pinv", "qr", "slogdet", "solve", "solve_triangular", "svd", "svdvals", "tensordot", "trace",
    "vecdot", "vector_norm",
]  # fmt: skip

_MATRIX_NORMS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """The diagonal that lies `offset` places above the main one."""
    return manipulation.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """The sum of a `diagonal`."""
    return products.trace(x, offset, -2, -1, dtype)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The x with `x1 @ x == x2`. `x2` is one vector if it has one axis, and otherwise matrices."""
    return _native.solve(x1, x2)


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """`solve` that reads only one triangle of `a`. With `trans` 1 or "T", of its transpose."""
    meanings = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}
    options = (choose("trans", trans, meanings), unit_diagonal)
    return _native.solve_triangular(a, b, not lower, options)


def inv(x: ArrayLike, /) -> Array:
    """The inverse."""
    return _native.inv(x)


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of `(x + x.mT) / 2`, or NaN if that is not positive definite."""
    return _native.cholesky(x, bool(upper))


def cho_solve(c_and_lower: ArrayLike | tuple[ArrayLike, bool], b: ArrayLike) -> Array:
    """`solve`, given the lower Cholesky factor, or a factor and whether it is the lower one."""
    given: Any = c_and_lower
    # Tell a (factor, lower) pair from a factor that is given as a list of two rows.
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    factor, lower = given if is_pair and manipulation.ndim(given[1]) == 0 else (given, True)
    return _native.cho_solve(factor, b, not lower)


def det(x: ArrayLike, /) -> Array:
    """The determinant. Its derivatives are right at singular matrices too."""
    return _native.det(x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_native.slogdet(x))


def qr(x: ArrayLike, /, mode: str = "reduced") -> QRResult:
    """Orthonormal columns and an upper triangle. With the mode "complete", Q is square."""
    return QRResult(*_native.qr(x, choose("mode", mode, {"reduced": 0, "complete": 1})))


def eigh(x: ArrayLike, /) -> EighResult:
    """The ascending eigenvalues of `(x + x.mT) / 2`, and its eigenvectors as columns."""
    return EighResult(*_native.eigh(x))


def eigvalsh(x: ArrayLike, /) -> Array:
    """The eigenvalues of `eigh`."""
    return _native.eigvalsh(x)


def svd(x: ArrayLike, /, full_matrices: bool = True) -> SVDResult:
    """`x = U @ diag(S) @ Vh`, with S descending. To differentiate, use `full_matrices=False`."""
    return SVDResult(*_native.svd(x, bool(full_matrices)))


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in descending order."""
    return _native.svdvals(x)


def matrix_rank(x: ArrayLike, /, rtol: ArrayLike | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest."""
    return _native.matrix_rank(x, rtol)


def pinv(x: ArrayLike, /, rtol: ArrayLike | None = None) -> Array:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as zero."""
    return _native.pinv(x, rtol)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None = None) -> LstsqResult:
    """The least-squares solution, its squared residuals, the rank, and the singular values."""
    return LstsqResult(*_native.lstsq(a, b, rcond))


def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """The product of `n` copies of `x`, or for a negative `n` of its inverse."""
    return _native.matrix_power(x, n)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, with slope 0 at 0. Takes 0 and the infinities too."""
    return _native.vector_norm(x, axis, keepdims, ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The norm "fro", "nuc", 1, -1, 2, -2, inf or -inf, as in NumPy."""
    kind = choose("ord", ord, {name: number for number, name in enumerate(_MATRIX_NORMS)})
    return _native.matrix_norm(x, kind, keepdims)


def norm(
    x: ArrayLike, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Array:
    """NumPy's: a `matrix_norm` for two axes, and otherwise a `vector_norm`."""
    axes = range(manipulation.ndim(x)) if axis is None else axis
    if ord is None or not isinstance(axes, Sequence) or len(axes) != 2:
        return _native.vector_norm(x, axis, keepdims, 2 if ord is None else ord)
    result = matrix_norm(manipulation.moveaxis(x, axes, (-2, -1)), ord=ord)
    return manipulation.expand_dims(result, axes) if keepdims else result
