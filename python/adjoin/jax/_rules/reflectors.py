"""Factorisations whose results are Householder reflectors, stored as LAPACK stores them.

Reflector k is I - tau v v^H. Its v has zeros, then a 1, and then what the matrix holds below that.
"""

from collections.abc import Callable
from typing import Any

import adjoin as aj
from adjoin import Array
from adjoin.jax._rules.linalg import adjoint
from adjoin.jax._translate import Equation, rule


def _each(function: Callable[..., Any], matrices: Array, *others: Array) -> Any:
    return aj.tabulate(
        matrices.shape[:-2], lambda *at: function(*(x[at] for x in (matrices, *others)))
    )


def _repeat(count: int, step: Callable[..., Any], state: Any) -> Any:
    return aj.fori_loop(0, count, step, state) if count > 0 else state


def _vector(column: Array, top: Array) -> Array:
    rows = aj.arange(column.size)
    return aj.where(rows > top, column, rows == top)


def _reflector(column: Array, top: Array) -> tuple[Array, Array]:
    """The column as it is stored once it is zero below `top`, and tau."""
    rows, alpha = aj.arange(column.size), column[top]
    rest = aj.linalg.vector_norm(aj.where(rows > top, column, 0))
    is_done = (rest == 0) & (alpha.imag == 0)
    beta = -aj.copysign(aj.hypot(abs(alpha), rest), alpha.real)
    stored = aj.where(rows > top, column / (alpha - beta), aj.where(rows == top, beta, column))
    return aj.where(is_done, column, stored), aj.where(is_done, 0, (beta - alpha) / beta)


def _reflected(x: Array, v: Array, tau: Array) -> Array:
    return x - aj.outer(tau * v, aj.conj(v) @ x)


def _eliminate(a: Array, k: Array, top: Array, *, both_sides: bool = False) -> tuple[Array, Array]:
    stored, tau = _reflector(a[:, k], top)
    v, columns = _vector(stored, top), aj.arange(a.shape[1])
    later = aj.where(columns > k, a, 0)
    if both_sides:
        later = later - aj.outer(tau * (later @ v), aj.conj(v))
    later = _reflected(later, v, aj.conj(tau))
    return aj.where(columns > k, later, aj.where(columns == k, stored[:, None], a)), tau


def _reduce(a: Array, count: int, below: int) -> tuple[Array, Array]:
    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        a, tau = _eliminate(state[0], k, k + below, both_sides=below > 0)
        return a, state[1].at[k].set(tau)

    reduced: tuple[Array, Array] = _repeat(count, step, (a, aj.zeros(max(count, 0), a.dtype)))
    return reduced


@rule("geqrf")
def _geqrf(_: Equation, x: Array) -> Any:
    # Least squares spends its time here. So columns are rows, and finished ones are not touched.
    def step(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        columns, taus = state
        stored, tau = _reflector(columns[k], k)
        v = _vector(stored, k)

        def reflect(j: Array, columns: Array) -> Array:
            return columns.at[j].subtract(aj.conj(tau) * aj.vdot(v, columns[j]) * v)

        return aj.fori_loop(k + 1, len(columns), reflect, columns.at[k].set(stored)), taus.at[
            k
        ].set(tau)

    count = min(x.shape[-2:])
    columns, taus = _each(lambda a: _repeat(count, step, (a.T, aj.zeros(count, a.dtype))), x)
    return columns.mT, taus


@rule("geqp3")
def _geqp3(_: Equation, x: Array, _pivots: Array) -> Any:
    def step(k: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        a, order, taus = state
        rows, columns = map(aj.arange, a.shape)
        lengths = aj.linalg.vector_norm(aj.where(rows[:, None] >= k, a, 0), axis=0)
        longest = aj.argmax(aj.where(columns >= k, lengths, -1))
        swap = columns.at[k].set(longest).at[longest].set(k)
        a, tau = _eliminate(a[:, swap], k, k)
        return a, order[swap], taus.at[k].set(tau)

    count = min(x.shape[-2:])
    return _each(
        lambda a: _repeat(count, step, (a, 1 + aj.arange(a.shape[1]), aj.zeros(count, a.dtype))), x
    )


@rule("hessenberg")
def _hessenberg(_: Equation, x: Array) -> Any:
    return _each(lambda a: _reduce(a, a.shape[0] - 1, 1), x)


@rule("tridiagonal")
def _tridiagonal(_: Equation, x: Array, *, lower: bool) -> Any:
    def of_lower(a: Array) -> Any:
        whole = aj.tril(a, -1) + adjoint(aj.tril(a, -1)) + aj.diag(aj.diag(a).real)
        reduced, taus = _reduce(whole, a.shape[0] - 1, 1)
        diagonal = aj.diag(reduced).real
        return (
            aj.tril(reduced, -1) + aj.diag(diagonal) + aj.triu(a, 1),
            diagonal,
            aj.diag(reduced, -1).real,
            taus,
        )

    # LAPACK reduces an upper triangle from its last column back.
    return _each(of_lower if lower else lambda a: tuple(map(aj.flip, of_lower(aj.flip(a)))), x)


def _times_q(a: Array, taus: Array, c: Array, *, is_adjoint: bool) -> Array:
    def step(done: Array, c: Array) -> Array:
        k = done if is_adjoint else taus.size - 1 - done
        return _reflected(c, _vector(a[:, k], k), aj.conj(taus[k]) if is_adjoint else taus[k])

    product: Array = _repeat(taus.size, step, c)
    return product


@rule("householder_product")
def _householder_product(_: Equation, x: Array, taus: Array) -> Any:
    identity = aj.eye(x.shape[-2], x.shape[-1], dtype=x.dtype)
    return _each(lambda a, taus: _times_q(a, taus, identity, is_adjoint=False), x, taus)


@rule("ormqr")
def _ormqr(_: Equation, x: Array, taus: Array, c: Array, *, left: bool, transpose: bool) -> Any:
    def product(a: Array, taus: Array, c: Array) -> Array:
        if left:
            return _times_q(a, taus, c, is_adjoint=transpose)
        return adjoint(_times_q(a, taus, adjoint(c), is_adjoint=not transpose))

    return _each(product, x, taus, c)
