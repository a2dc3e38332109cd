"""The iterative solvers of `linalg`."""

from typing import Any

from adjoin import _core
from adjoin._arrays.conversion import asarray
from adjoin._arrays.data_types import astype, result_type
from adjoin._arrays.sparse_matrix import Matrix, from_scipy
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike, Function, Tree
from adjoin._core import Array, defaults
from adjoin._transforms.nesting import differentiating
from adjoin._trees.structure import Results

_CG, _BICGSTAB, _GMRES = range(3)


def _as_matrix(given: Any) -> Matrix | Array:
    if hasattr(given, "tocoo"):
        return from_scipy(given)
    return given if isinstance(given, Matrix) else asarray(given)


def _refuse_operator(given: Any, name: str) -> None:
    """SciPy's is callable, but would hand a traced array to NumPy."""
    kinds = type(given).__mro__
    if any(k.__name__ == "LinearOperator" and k.__module__.startswith("scipy.") for k in kinds):
        message = (
            f"{name} is a SciPy LinearOperator, which cannot be traced; give a dense or sparse "
            "matrix, or a function that is written with Adjoin's functions"
        )
        raise located(errors.TypeError, message)


def _solve(
    method: int, a: Any, b: Tree, x0: Tree, preconditioner: Any, control: tuple[Any, ...]
) -> tuple[Tree, Array]:
    _refuse_operator(a, "A")
    _refuse_operator(preconditioner, "M")
    if not callable(a):
        a, b = _as_matrix(a), asarray(b)
        dtype = result_type(a.data if isinstance(a, Matrix) else a, b)
        b, x0 = astype(b, dtype), None if x0 is None else asarray(x0)
    unknowns = Results("b and x0, or b and a product with it,")
    rhs = unknowns.record(b)

    def on_leaves(given: Any) -> Function:
        apply = given if callable(given) else _as_matrix(given).__matmul__
        return lambda x: unknowns.record(apply(unknowns.fill(x)))

    start = None if x0 is None else unknowns.record(x0)
    inverse = None if preconditioner is None else on_leaves(preconditioner)
    with differentiating(2):
        *x, info = _core.krylov(method, on_leaves(a), rhs, start, inverse, control)
    return unknowns.fill(x), info


def cg(
    A: ArrayLike | Matrix | Function,
    b: Tree,
    x0: Tree = None,
    *,
    rtol: float = defaults.krylov.rtol,
    atol: float = defaults.krylov.atol,
    maxiter: int | None = None,
    M: ArrayLike | Matrix | Function | None = None,
    throw: bool = True,
) -> tuple[Tree, Array]:
    """`(x, info)` with `A @ x = b`, by conjugate gradients. A derivative is one more solve.

    `A` is a dense or sparse matrix, or a linear function of a tree like `b`. So is `M`, which is
    near its inverse. Both must be Hermitian and positive definite.

    It goes on until the norm of `b - A @ x` is at most `max(rtol * norm(b), atol)`. Raises
    ValueError if that takes more than `maxiter` iterations, by default ten for each unknown. With
    `throw=False`, `info` is then their number, or -1 after a NaN, in place of 0.
    """
    return _solve(_CG, A, b, x0, M, (rtol, atol, maxiter, defaults.krylov.restart, throw))


def bicgstab(
    A: ArrayLike | Matrix | Function,
    b: Tree,
    x0: Tree = None,
    *,
    rtol: float = defaults.krylov.rtol,
    atol: float = defaults.krylov.atol,
    maxiter: int | None = None,
    M: ArrayLike | Matrix | Function | None = None,
    throw: bool = True,
) -> tuple[Tree, Array]:
    """`cg` for any square system, by stabilised biconjugate gradients."""
    return _solve(_BICGSTAB, A, b, x0, M, (rtol, atol, maxiter, defaults.krylov.restart, throw))


def gmres(
    A: ArrayLike | Matrix | Function,
    b: Tree,
    x0: Tree = None,
    *,
    rtol: float = defaults.krylov.rtol,
    atol: float = defaults.krylov.atol,
    restart: int = defaults.krylov.restart,
    maxiter: int | None = None,
    M: ArrayLike | Matrix | Function | None = None,
    throw: bool = True,
) -> tuple[Tree, Array]:
    """`cg` for any square system, by GMRES. `maxiter` counts cycles of `restart` iterations."""
    return _solve(_GMRES, A, b, x0, M, (rtol, atol, maxiter, restart, throw))
