"""Derivatives at the solution of an equation, without the steps that found it."""

from adjoin import _core
from adjoin._base.errors import require_callable
from adjoin._base.typing import Function, Tree
from adjoin._core import Array
from adjoin._transforms.derivatives import stop_gradient
from adjoin._trees.structure import Results, as_pair

__all__ = ["custom_linear_solve", "custom_root", "fixed_point"]


def _on_leaves(solve: Function, unknowns: Results) -> Function:
    """A linear solver of trees, as one of their leaves."""

    def flat(linear_map: Function, y: list[Array]) -> list[Array]:
        def g(x: Tree) -> Tree:
            return unknowns.fill(linear_map(unknowns.record(x)))

        return unknowns.record(solve(g, unknowns.fill(y)))

    return flat


def custom_linear_solve(
    matvec: Function,
    b: Tree,
    solve: Function,
    transpose_solve: Function | None = None,
    symmetric: bool = False,
    has_aux: bool = False,
) -> Tree:
    """`solve(matvec, b)`, which must give the x with `matvec(x) = b`, for a linear `matvec`.

    Derivatives reach `b` and what `matvec` captures, and each is one more solve. Reverse mode's is
    `transpose_solve(vecmat, y)`, which is given the transpose of `matvec`, unless that is
    `symmetric`. With `has_aux`, the solvers and this function give `(x, aux)`, and `aux` is a
    constant.
    """
    for function in (matvec, solve, transpose_solve or solve):
        require_callable(function, "custom_linear_solve")
    unknowns = Results("the b of custom_linear_solve and the result of one of its functions")
    rhs = unknowns.record(b)

    def with_aux(solver: Function, *args: Tree) -> tuple[Tree, Tree]:
        result = solver(*args)
        return as_pair(result, "with has_aux, a solver", "(x, aux)") if has_aux else (result, ())

    def flat(solver: Function) -> Function:
        return _on_leaves(lambda *args: with_aux(solver, *args)[0], unknowns)

    solution, aux = with_aux(solve, matvec, unknowns.fill(rhs))
    x = _core.at_linear_solution(
        lambda x: unknowns.record(matvec(unknowns.fill(x))),
        rhs,
        unknowns.record(solution),
        flat(solve),
        None if transpose_solve is None else flat(transpose_solve),
        bool(symmetric),
    )
    return (unknowns.fill(x), stop_gradient(aux)) if has_aux else unknowns.fill(x)


def custom_root(
    f: Function,
    initial_guess: Tree,
    solve: Function,
    tangent_solve: Function | None = None,
    has_aux: bool = False,
) -> Tree:
    """`solve(f, initial_guess)`, which must give an x with `f(x) = 0`, differentiated as a root.

    x and `f(x)` are trees of floats like the guess. Derivatives reach what `f` captures.
    `tangent_solve(g, y)` gives the x with `g(x) = y`, where the linear map `g` is the derivative of
    `f` at the root, or in reverse mode its transpose. The default is a dense LU factorisation.
    With `has_aux`, `solve` and this function give `(x, aux)`, and `aux` is a constant.
    """
    for function in (f, solve) if tangent_solve is None else (f, solve, tangent_solve):
        require_callable(function, "custom_root")
    unknowns = Results("the guess of custom_root and the result of one of its functions")
    result = solve(f, unknowns.fill(unknowns.record(initial_guess)))
    solution, aux = as_pair(result, "with has_aux, solve", "(x, aux)") if has_aux else (result, ())

    root = _core.at_root(
        lambda x: unknowns.record(f(unknowns.fill(x))),
        unknowns.record(solution),
        None if tangent_solve is None else _on_leaves(tangent_solve, unknowns),
    )
    return (unknowns.fill(root), stop_gradient(aux)) if has_aux else unknowns.fill(root)


def fixed_point(
    f: Function,
    initial_guess: Tree,
    *,
    tolerance: float | None = None,
    max_steps: int | None = None,
) -> Tree:
    """The x with `f(x) = x`, found by applying `f` again and again. Derivatives reach its captures.

    It goes on until the estimated error of each element is within `tolerance` of that element's
    size, or until rounding stops it. The default is 1e-13, or the element type's epsilon if that is
    larger. Raises ValueError if that takes more than `max_steps`: by default 1,000, and up to a
    million for as long as the steps keep getting shorter.
    """
    require_callable(f, "fixed_point")
    unknowns = Results("the guess of fixed_point and the result of its function")
    start = unknowns.record(initial_guess)
    return unknowns.fill(
        _core.fixed_point(
            lambda x: unknowns.record(f(unknowns.fill(x))), start, tolerance, max_steps
        )
    )
