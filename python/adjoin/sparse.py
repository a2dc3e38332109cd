"""Sparse matrices, and Jacobians and Hessians whose patterns hold for all arguments."""

import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from adjoin import _core
from adjoin._arrays.sparse_matrix import Format, Matrix, Pattern, from_scipy, from_triplets, solve
from adjoin._base import errors
from adjoin._base.errors import choose, located, require_callable
from adjoin._base.typing import Function, Tree
from adjoin._core import Array, defaults
from adjoin._transforms.arguments import resolve_positions
from adjoin._transforms.nesting import differentiating
from adjoin._trees.structure import arrays_like, flatten_arrays

__all__ = [
    "Derivative",
    "Matrix",
    "Pattern",
    "from_scipy",
    "from_triplets",
    "hessian",
    "jacobian",
    "solve",
]

_Method: TypeAlias = Literal["automatic", "colours", "direct"]
_METHODS = {"automatic": 0, "colours": 1, "direct": 2}
_FORMATS = {"csr": 0, "csc": 1, "coo": 0}
_TRIANGLES = {"both": 0, "lower": 1, "upper": 2}


class Derivative:
    """What `jacobian` and `hessian` return: the function that gives the values of the `pattern`.

    `jit` and the other transforms take it like any other. `colours` is the number of groups of
    columns or rows, each of which one derivative gives at once, and `method` is the one that was
    chosen.
    """

    def __init__(
        self, plan: "_core.SparsePlan", arguments: _core.Structure, format: Format
    ) -> None:
        self._plan = plan
        self._arguments = arguments
        shape, parts = plan.pattern()
        self.pattern = Pattern(shape, format, *map(np.asarray, parts))
        self.colours = plan.colours()
        self.method: _Method = "direct" if plan.is_direct() else "colours"

    def __call__(self, *args: Tree) -> Array:
        what = "the examples of a sparse derivative and its arguments"
        return self._plan.evaluate(arrays_like(self._arguments, args, what))


def _plan(
    fun: Function,
    examples: Sequence[Tree],
    argnums: int,
    format: Format,
    triangle: int | None,
    method: _Method,
) -> Derivative:
    require_callable(fun, "sparse.jacobian" if triangle is None else "sparse.hessian")
    if not hasattr(argnums, "__index__"):
        message = f"argnums must be one integer here, not {argnums!r}; pass the arrays as one tuple"
        raise located(errors.TypeError, message)
    (position,) = resolve_positions([operator.index(argnums)], len(examples), "argnums")
    arrays, structure = flatten_arrays(tuple(examples))
    counts = [len(flatten_arrays(example)[0]) for example in examples]

    def flat(leaves: list[Array]) -> list[Array]:
        with differentiating(1 if triangle is None else 2):
            return flatten_arrays(fun(*structure.unflatten(leaves)))[0]

    order = choose("format", format, _FORMATS)
    way = choose("method", method, _METHODS)
    request = (sum(counts[:position]), counts[position], order, triangle, way)
    return Derivative(_core.plan_sparse(flat, arrays, request), structure, format)


def jacobian(
    fun: Function,
    /,
    *examples: Tree,
    argnums: int = 0,
    format: Format = defaults.jacobian.format,
    method: _Method = defaults.jacobian.method,
) -> Derivative:
    """The sparse Jacobian of `fun` in one argument, for arguments like `examples`.

    Only their types and shapes count. The rows are the elements of the result's leaves in order,
    and the columns are those of the argument's. `fun` is traced now, once, and what it captures is
    fixed.

    The method "colours" takes one derivative for each group of columns or rows, and suits every
    function. "direct" carries just the non-zero slopes through each loop, and is several times
    faster where it applies. "automatic" takes the one that has less work.
    """
    return _plan(fun, examples, argnums, format, None, method)


def hessian(
    fun: Function,
    /,
    *examples: Tree,
    argnums: int = 0,
    format: Format = defaults.hessian.format,
    triangle: Literal["both", "lower", "upper"] = defaults.hessian.triangle,
    method: _Method = defaults.hessian.method,
) -> Derivative:
    """The same as `jacobian` for the Hessian of a function that gives a scalar.

    Either triangle includes the diagonal.
    """
    return _plan(fun, examples, argnums, format, choose("triangle", triangle, _TRIANGLES), method)
