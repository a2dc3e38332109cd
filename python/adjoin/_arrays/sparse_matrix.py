"""The matrices of `sparse`, and their patterns."""

import importlib
import operator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adjoin import _core
from adjoin._base import errors
from adjoin._base.errors import located
from adjoin._base.typing import ArrayLike
from adjoin._core import Array
from adjoin._trees.nodes import node_rules

Format: TypeAlias = Literal["csr", "csc", "coo"]


@dataclass(frozen=True, eq=False)
class Pattern:
    """The entries that can be non-zero, sorted and each listed once, under SciPy's names.

    `row` and `col` give each entry's place in every format. `indptr` and `indices` are by columns
    for "csc", and otherwise by rows.
    """

    shape: tuple[int, int]
    format: Format
    row: NDArray[np.int32]
    col: NDArray[np.int32]
    indptr: NDArray[np.int32]

    @property
    def indices(self) -> NDArray[np.int32]:
        """Each entry's row for "csc", and otherwise its column."""
        return self.row if self.format == "csc" else self.col

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return len(self.row)

    def to_scipy(self, values: Any = None) -> Any:
        """A SciPy array of this format with a copy of `values`, or else with True at each entry."""
        data = np.ones(self.nnz, bool) if values is None else np.asarray(values)
        if data.shape != (self.nnz,):
            raise located(
                errors.ShapeError,
                f"the pattern has {self.nnz} entries, but the values have shape {data.shape}; "
                "pass what the same derivative returned",
            )
        places = ((self.row, self.col),) if self.format == "coo" else (self.indices, self.indptr)
        make = getattr(importlib.import_module("scipy.sparse"), f"{self.format}_array")
        return make((data, *places), shape=self.shape, copy=True)


def _int32(given: Any, what: str) -> NDArray[np.int32]:
    numbers = np.asarray(given)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise located(errors.TypeError, f"{what} must be a vector of integers")
    narrow = numbers.astype(np.int32)
    if np.any(narrow != numbers):
        raise located(errors.IndexError, f"{what} must be under 2^31")
    return narrow


class Matrix:
    """A sparse matrix whose values can be differentiated: `Matrix(pattern, values)`.

    It is a tree whose one leaf is `data`, the values row by row. Its pattern is static.
    """

    # NumPy then leaves `x @ matrix` to this class.
    __array_ufunc__ = None

    data: Array
    _layout: "_core.SparseLayout"

    def __init__(self, pattern: Pattern, values: ArrayLike) -> None:
        matrix = from_triplets(values, pattern.row, pattern.col, pattern.shape)
        self._layout, self.data = matrix._layout, matrix.data

    @property
    def pattern(self) -> Pattern:
        """In the format "csr"."""
        return Pattern(self.shape, "csr", *map(np.asarray, self._layout.pattern()[1]))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._layout.shape()

    @property
    def T(self) -> "Matrix":
        """The transpose."""
        return _matrix(*self._layout.transposed(self.data))

    def with_data(self, data: ArrayLike) -> "Matrix":
        """The same pattern, with other values in its order."""
        return _matrix(self._layout, self._layout.checked(data))

    def diagonal(self) -> Array:
        """The main diagonal, as a dense vector."""
        return self._layout.diagonal(self.data)

    def toarray(self) -> Array:
        """The same matrix as a dense array."""
        return self._layout.to_dense(self.data)

    def to_scipy(self) -> Any:
        """A copy, as a SciPy sparse array."""
        return self.pattern.to_scipy(self.data)

    def __matmul__(self, x: ArrayLike) -> Array:
        return self._layout.times(self.data, x)

    def __rmatmul__(self, x: ArrayLike) -> Array:
        return self._layout.times_from_left(self.data, x)

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self.pattern, self.data)

    def __repr__(self) -> str:
        return f"Matrix(shape={self.shape}, data={self.data!r})"


def _matrix(layout: "_core.SparseLayout", data: Array) -> Matrix:
    matrix = object.__new__(Matrix)
    matrix._layout, matrix.data = layout, data
    return matrix


node_rules[Matrix] = (
    lambda matrix: ((matrix.data,), matrix._layout),
    lambda layout, children: _matrix(layout, *children),
)


def from_triplets(
    values: ArrayLike, row: ArrayLike, col: ArrayLike, shape: tuple[int, int]
) -> Matrix:
    """The matrix with `values[k]` at `(row[k], col[k])`. Values at one place are added.

    The values may be traced. The indices may not, so capture them and do not pass them to `jit`.
    """
    if len(shape) != 2:
        raise located(
            errors.ShapeError, f"a sparse matrix cannot have the shape {shape}; give two sizes"
        )
    sizes = _int32([operator.index(size) for size in shape], "shape").tolist()
    return _matrix(*_core.sparse_matrix(sizes, _int32(row, "row"), _int32(col, "col"), values))


def from_scipy(matrix: Any) -> Matrix:
    """A copy of a SciPy sparse array or matrix, of any format."""
    if not hasattr(matrix, "tocoo"):
        message = f"from_scipy needs a SciPy sparse array, not {type(matrix).__name__}; convert it"
        raise located(errors.TypeError, message)
    triplets = matrix.tocoo()
    return from_triplets(triplets.data, triplets.row, triplets.col, triplets.shape)


def solve(a: Matrix, b: ArrayLike, *, throw: bool = True) -> Array:
    """The x with `a @ x = b`, for a vector or a dense matrix `b`, by a direct method.

    A derivative is one more solve with the same factors. Raises ValueError if `a` is singular, or
    with `throw=False` gives NaN. It cannot be exported.
    """
    if not isinstance(a, Matrix):
        message = f"sparse.solve needs a sparse.Matrix, not {type(a).__name__}; see from_scipy"
        raise located(errors.TypeError, message)
    return a._layout.solve(a.data, b, bool(throw))
