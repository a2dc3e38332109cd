// Linear algebra. A matrix is the last two axes of an array, and leading axes broadcast. Bad values
// never throw: a singular system gives inf or NaN, and a factorisation that fails gives NaN.
#pragma once

#include <optional>

#include "adjoin/manipulation.h"
#include "adjoin/products.h"
#include "adjoin/reductions.h"

namespace adjoin::linalg {

using adjoin::cross;
using adjoin::matmul;
using adjoin::matrix_transpose;
using adjoin::outer;
using adjoin::tensordot;
using adjoin::vecdot;

/// The diagonal that lies `offset` places above the main one, and its sum.
Array diagonal(const Operand& a, std::int64_t offset = 0);
Array trace(const Operand& a, std::int64_t offset = 0);

/// The x with a x = b. Here and below, `b` is one vector if it has rank 1, and otherwise matrices.
Array solve(const Operand& a, const Operand& b);
Array inv(const Operand& a);

enum class Triangle : bool { lower, upper };
struct TriangularOptions {
  /// Solves with the transpose of `a`.
  bool transpose = false;
  /// Takes the diagonal to be ones.
  bool unit_diagonal = false;
};
/// Reads only that triangle of `a`.
Array solve_triangular(const Operand& a, const Operand& b, Triangle triangle,
                       const TriangularOptions& options = {});

/// The factor of (a + a^T) / 2. If that is not positive definite, the triangle is NaN.
Array cholesky(const Operand& a, Triangle triangle = Triangle::lower);
/// `solve`, given the matrix's `cholesky` factor.
Array cho_solve(const Operand& factor, const Operand& b, Triangle triangle = Triangle::lower);

/// Its derivatives are right at singular matrices too.
Array det(const Operand& a);
struct Slogdet {
  Array sign;
  Array logabsdet;
};
Slogdet slogdet(const Operand& a);

/// Whether an orthogonal factor has min(rows, columns) vectors, or is square. The vectors that
/// complete it are arbitrary, and their derivative is NaN.
enum class Basis : bool { reduced, complete };

struct Qr {
  Array q;
  Array r;
};
Qr qr(const Operand& a, Basis basis = Basis::reduced);

struct Eigh {
  /// In ascending order.
  Array eigenvalues;
  /// As columns. Their derivative is NaN where eigenvalues repeat.
  Array eigenvectors;
};
/// The eigendecomposition of (a + a^T) / 2.
Eigh eigh(const Operand& a);
Array eigvalsh(const Operand& a);

/// a = u diag(s) vh, with `s` in descending order.
struct Svd {
  Array u;
  Array s;
  Array vh;
};
Svd svd(const Operand& a, Basis basis = Basis::complete);
Array svdvals(const Operand& a);

// In these, singular values up to `rtol` times the largest count as zero. By default it is
// max(rows, columns) times the type's eps. Derivatives are those at a constant rank.
Array matrix_rank(const Operand& a, const std::optional<Array>& rtol = {});
Array pinv(const Operand& a, const std::optional<Array>& rtol = {});
struct Lstsq {
  /// The shortest x that minimises the norm of a x - b.
  Array solution;
  /// That norm squared, for each column of `b`.
  Array residuals;
  Array rank;
  Array singular_values;
};
Lstsq lstsq(const Operand& a, const Operand& b, const std::optional<Array>& rtol = {});

/// A negative exponent gives a power of the inverse.
Array matrix_power(const Operand& a, std::int64_t exponent);

/// sum(abs(x)^order)^(1 / order), with slope 0 at 0. Order 0 counts the elements that are not zero,
/// and the infinities give the largest and the smallest magnitude.
Array vector_norm(const Operand& x, const Axes& axes = {}, KeepDims keep = KeepDims::no,
                  double order = 2);

/// NumPy's "fro", "nuc", 1, -1, 2, -2, inf and -inf.
enum class MatrixNorm : std::uint8_t {
  frobenius,
  nuclear,
  max_column_sum,
  min_column_sum,
  max_singular_value,
  min_singular_value,
  max_row_sum,
  min_row_sum
};
Array matrix_norm(const Operand& a, MatrixNorm kind = MatrixNorm::frobenius,
                  KeepDims keep = KeepDims::no);

}  // namespace adjoin::linalg
