"""Factorisations and solves."""

from typing import Any

import adjoin as aj
from adjoin import Array, linalg
from adjoin.jax._refusals import Lack
from adjoin.jax._rules.derivatives import with_jax_derivative
from adjoin.jax._translate import Equation, rule


def adjoint(x: Array) -> Array:
    return aj.conj(x.mT)


def _from_triangle(x: Array, *, lower: bool) -> Array:
    """XLA reads one triangle, and we the mean of both."""
    rows = aj.arange(x.shape[-1])[:, None]
    return aj.where(rows >= rows.T if lower else rows <= rows.T, x, adjoint(x))


@rule("cholesky")
def _cholesky(_: Equation, x: Array) -> Array:
    return linalg.cholesky(_from_triangle(x, lower=True))


@rule("triangular_solve")
def _triangular_solve(
    _: Equation,
    a: Array,
    b: Array,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Array:
    a = aj.conj(a) if conjugate_a else a
    if left_side:
        return linalg.solve_triangular(a, b, int(transpose_a), lower, unit_diagonal)
    return linalg.solve_triangular(a, b.mT, int(not transpose_a), lower, unit_diagonal).mT


def _permutation(pivots: Array, size: int) -> Array:
    def of_one(*place: Array) -> Any:
        def swap(k: Array, order: Array) -> Array:
            other = aj.clip(pivots[(*place, k)], 0, size - 1)
            return order.at[k].set(order[other]).at[other].set(order[k])

        count = pivots.shape[-1]
        return aj.fori_loop(0, count, swap, aj.arange(size)) if count else aj.arange(size)

    orders: Array = aj.tabulate(pivots.shape[:-1], of_one)
    return orders


@rule("lu")
def _lu(_: Equation, x: Array) -> tuple[Array, Array, Array]:
    packed, pivots = linalg.lu_factor(x)
    return packed, pivots, _permutation(pivots, x.shape[-2])


@rule("lu_pivots_to_permutation")
def _from_pivots(_: Equation, pivots: Array, *, permutation_size: int) -> Array:
    return _permutation(pivots, permutation_size)


@rule("eigh")
@with_jax_derivative
def _eigh(
    _: Equation, x: Array, *, lower: bool, sort_eigenvalues: bool, subset_by_index: Any
) -> Any:
    values, vectors = linalg.eigh(_from_triangle(x, lower=lower))
    kept = slice(*subset_by_index or [None])
    return vectors[..., kept], values[..., kept]


@rule("svd")
def _svd(
    _: Equation, x: Array, *, full_matrices: bool, compute_uv: bool, subset_by_index: Any
) -> Any:
    kept = slice(*subset_by_index or [None])
    if not compute_uv:
        return linalg.svdvals(x)[..., kept]
    u, s, vh = linalg.svd(x, full_matrices)
    return (s, u, vh) if full_matrices else (s[..., kept], u[..., kept], vh[..., kept, :])


@rule("eig")
def _eig(
    _: Equation,
    x: Array,
    *,
    compute_left_eigenvectors: bool,
    compute_right_eigenvectors: bool,
    enable_eigvec_derivs: bool = False,
) -> list[Array]:
    # Descending, so that of a conjugate pair the upper one is first, as in LAPACK.
    values, right = (aj.flip(part, -1) for part in linalg.eig(x))
    results = [values]
    if compute_left_eigenvectors:
        left = adjoint(linalg.inv(right))
        results.append(left / linalg.vector_norm(left, axis=-2, keepdims=True))
    return results + [right] * compute_right_eigenvectors


@rule("tridiagonal_solve")
def _tridiagonal_solve(_: Equation, *operands: Array, perturb_singular: bool = False) -> Array:
    if perturb_singular:
        raise Lack("tridiagonal_solve with perturb_singular")
    return linalg.tridiagonal_solve(*operands)
