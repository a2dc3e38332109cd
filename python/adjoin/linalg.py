"""Linear algebra. A matrix is the last two axes of an array, and leading axes broadcast.

Bad values never raise: a singular system gives inf or NaN, and a factorisation that fails NaN.
All of it takes complex matrices, for which `x.mT` below is the conjugate transpose.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from adjoin._arrays import manipulation, products
from adjoin._arrays.complex_numbers import conj
from adjoin._arrays.conversion import as_operand
from adjoin._arrays.manipulation import matrix_transpose
from adjoin._arrays.products import cross, matmul, outer, tensordot, vecdot
from adjoin._arrays.special_matrices import (
    block_diag,
    circulant,
    companion,
    fiedler,
    hadamard,
    hankel,
    hilbert,
    toeplitz,
)
from adjoin._base.errors import choose
from adjoin._base.typing import ArrayLike, Axes, DTypeLike
from adjoin._core import Array
from adjoin._core import linalg as _native
from adjoin._transforms.derivatives import jvp
from adjoin._transforms.krylov import bicgstab, cg, gmres

__all__ = [
    "bicgstab", "block_diag", "cg", "cho_factor", "cho_solve", "cholesky", "circulant", "companion",
    "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "expm",
    "expm_frechet", "fiedler", "gmres", "hadamard", "hankel", "hilbert", "inv", "lstsq", "lu",
    "lu_factor", "lu_solve", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "polar", "qr", "slogdet", "solve",
    "solve_banded", "solve_sylvester", "solve_triangular", "sqrtm", "svd", "svdvals", "tensordot",
    "tensorinv", "tensorsolve", "toeplitz", "trace", "tridiagonal_solve", "vecdot", "vector_norm",
]  # fmt: skip

_MATRIX_NORMS = {
    name: k for k, name in enumerate(("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
}
_TRANSPOSITIONS = {0: 0, "N": 0, 1: 1, "T": 1, 2: 2, "C": 2}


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


class EigResult(NamedTuple):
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
    """`solve` that reads one triangle of `a`.

    `trans` 1 or "T" transposes it, and 2 or "C" conjugates too.
    """
    kind = choose("trans", trans, _TRANSPOSITIONS)
    return _native.solve_triangular(
        conj(a) if kind == 2 else a, b, not lower, (kind, unit_diagonal)
    )


def lu(a: ArrayLike, permute_l: bool = False) -> tuple[Array, ...]:
    """`(p, l, u)` with `a = p @ l @ u`, or with `permute_l` `(p @ l, u)`."""
    p, lower, upper = _native.lu(a)
    return (matmul(p, lower), upper) if permute_l else (p, lower, upper)


def lu_factor(a: ArrayLike) -> tuple[Array, Array]:
    """u with l below it, and the row that each row was swapped with, as `lu_solve` takes them."""
    packed, pivots = _native.lu_factor(a)
    return packed, pivots


def lu_solve(lu_and_piv: tuple[ArrayLike, ArrayLike], b: ArrayLike, trans: int | str = 0) -> Array:
    """`solve`, given what `lu_factor` gives. `trans` is as in `solve_triangular`."""
    packed, pivots = lu_and_piv
    return _native.lu_solve((packed, pivots), b, choose("trans", trans, _TRANSPOSITIONS))


def tridiagonal_solve(dl: ArrayLike, d: ArrayLike, du: ArrayLike, b: ArrayLike) -> Array:
    """`solve` in O(n) time, with pivoting. Row i of the matrix has `dl[i]`, `d[i]` and `du[i]`.

    So `dl[0]` and `du[-1]` are not read. `b` has the axes of `d`, and perhaps one more for columns.
    """
    return _native.tridiagonal_solve(dl, d, du, b)


def solve_banded(l_and_u: tuple[int, int], ab: ArrayLike, b: ArrayLike) -> Array:
    """`solve` with l diagonals below the main one and u above. `a[i, j]` is `ab[u + i - j, j]`."""
    below, above = l_and_u
    return _native.solve_banded(below, above, ab, b)


def solve_sylvester(a: ArrayLike, b: ArrayLike, q: ArrayLike) -> Array:
    """The x with `a @ x + x @ b == q`."""
    return _native.solve_sylvester(a, b, q)


def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """`inv` of a tensor whose first `ind` axes count as rows."""
    return _native.tensorinv(a, ind)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The x with `tensordot(a, x, x.ndim) == b`, once any `axes` of `a` are moved last."""
    return _native.tensorsolve(
        manipulation.moveaxis(a, axes, range(-len(axes), 0)) if axes else a, b
    )


def inv(x: ArrayLike, /) -> Array:
    """The inverse."""
    return _native.inv(x)


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of `(x + x.mT) / 2`, or NaN if that is not positive definite."""
    return _native.cholesky(x, bool(upper))


def cho_factor(a: ArrayLike, lower: bool = False) -> tuple[Array, bool]:
    """The Cholesky factor and whether it is the lower one, as `cho_solve` takes them."""
    return cholesky(a, upper=not lower), lower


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


def eig(x: ArrayLike, /) -> EigResult:
    """The complex eigenvalues of any square matrix, and its eigenvectors as columns of length 1.

    They ascend by real part, and then by imaginary part.
    """
    return EigResult(*_native.eig(x))


def eigvals(x: ArrayLike, /) -> Array:
    """The eigenvalues of `eig`."""
    return _native.eigvals(x)


def expm(a: ArrayLike, /) -> Array:
    """The matrix exponential."""
    return _native.expm(a)


def expm_frechet(a: ArrayLike, e: ArrayLike, /, *, compute_expm: bool = True) -> Any:
    """`expm(a)` and its derivative along `e`, or without `compute_expm` the derivative alone."""
    both = jvp(lambda t: expm(as_operand(a) + t * as_operand(e)), (0.0,), (1.0,))
    return both if compute_expm else both[1]


def sqrtm(a: ArrayLike, /) -> Array:
    """The principal square root. It is complex, also for a real matrix, as in JAX."""
    return _native.sqrtm(a)


def polar(a: ArrayLike, side: str = "right") -> tuple[Array, Array]:
    """`(u, p)` with `a = u @ p`, or on the "left" `p @ u`: u is unitary and p semidefinite."""
    unitary, positive = _native.polar(a, choose("side", side, {"right": 0, "left": 1}))
    return unitary, positive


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


def multi_dot(arrays: Sequence[ArrayLike]) -> Array:
    """The product of matrices in the cheapest order. The first and the last may be vectors."""
    return _native.multi_dot(arrays)


def cond(x: ArrayLike, /, p: float | str | None = None) -> Array:
    """The condition number in a `matrix_norm`, by default 2. A singular matrix gives inf."""
    return _native.cond(x, choose("p", 2 if p is None else p, _MATRIX_NORMS))


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)`, with slope 0 at 0. Takes 0 and the infinities too."""
    return _native.vector_norm(x, axis, keepdims, ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    """The norm "fro", "nuc", 1, -1, 2, -2, inf or -inf, as in NumPy."""
    return _native.matrix_norm(x, choose("ord", ord, _MATRIX_NORMS), keepdims)


def norm(
    x: ArrayLike, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Array:
    """NumPy's: a `matrix_norm` for two axes, and otherwise a `vector_norm`."""
    axes = range(manipulation.ndim(x)) if axis is None else axis
    if ord is None or not isinstance(axes, Sequence) or len(axes) != 2:
        return _native.vector_norm(x, axis, keepdims, 2 if ord is None else ord)
    result = matrix_norm(manipulation.moveaxis(x, axes, (-2, -1)), ord=ord)
    return manipulation.expand_dims(result, axes) if keepdims else result
