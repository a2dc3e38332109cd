// Factorisations of small matrices, written out on scalars. They have no loads, calls or branches,
// so a matrix stays in registers, and a batch of them runs in SIMD lanes.
//
// Larger matrices go to LAPACK, or to loops (loops/linalg/routine_loops.h). Those cannot serve
// here: they find a pivot's row at run time and index by it, which keeps a matrix in memory.
#pragma once

#include "library/linalg/common.h"

namespace adjoin::linalg::small {

/// Scalars.
using Vector = Leaves;
/// Rows.
using Matrix = std::vector<Vector>;

Matrix unpack(X a);
Array pack(const Matrix& a);
Matrix transposed(const Matrix& a);
Matrix identity(std::size_t side, DType dtype);
void swap_if(X condition, Array& a, Array& b);
/// A power of two near the largest magnitude. Dividing by it is exact, and keeps squares in range.
Array scale_of(const Vector& elements);
/// 1, or NaN if an element is not finite.
Array nan_unless_finite(const Matrix& a);

/// The matrix whose columns are `f` of those of `b`, which may have any number of them.
Array map_columns(X b, FunctionRef<Vector(const Vector&)> f);

/// Solves with one triangle of `a`. Here and below, the zeros of `b` may be guarded (primitives.h).
Vector substitute(const Matrix& a, Vector b, Triangle triangle, bool is_guarded = false);

/// Gaussian elimination with partial pivoting.
struct Lu {
  /// U, and below it the multipliers, each where it was when it was used.
  Matrix packed;
  /// Whether rows i and k, for k < i, were swapped at step k.
  Matrix swaps;

  static Lu factor(Matrix a);
  /// Does to `b` what was done to the columns of the matrix.
  Vector eliminate(Vector b, bool is_guarded = false) const;
  Vector solve(Vector b, bool is_guarded) const;
  Vector solve_transposed(Vector b, bool is_guarded) const;
  /// The determinant of `eliminate`: 1 or -1.
  Array parity() const;
};

/// From the lower triangle.
Matrix cholesky(Matrix a);

/// Householder reflections, with LAPACK's signs. Gives (q, r), where q has `width` columns.
std::pair<Matrix, Matrix> qr(const Matrix& a, std::size_t width);

// These two make Jacobi rotations in a `while_loop`.
Eigh eigh(X a);
Svd svd(X a, Basis basis);

}  // namespace adjoin::linalg::small
