// Linear algebra. A matrix is the last two axes of an array, and leading axes broadcast. Bad values
// never throw: a singular system gives inf or NaN, and a factorisation that fails gives NaN.
// All of it takes complex matrices, for which a^T below is the conjugate transpose.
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

/// The diagonal that lies `offset` places above the main one.
Array diagonal(const Operand& a, std::int64_t offset = 0);
/// The sum of a `diagonal`.
Array trace(const Operand& a, std::int64_t offset = 0);

/// The x with a x = b. Here and below, `b` is one vector if it has rank 1, and otherwise matrices.
Array solve(const Operand& a, const Operand& b);
/// The inverse.
Array inv(const Operand& a);

enum class Triangle : bool { lower, upper };
struct TriangularOptions {
  /// Solves with the transpose of `a`, which is not conjugated.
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

/// a = p l u, for a permutation p, a lower l with ones on its diagonal, and an upper u.
struct Plu {
  Array p;
  Array l;
  Array u;
};
/// The LU factorisation, with partial pivoting.
Plu lu(const Operand& a);

struct LuFactors {
  /// u, and below it l.
  Array packed;
  /// Row i was swapped with row `pivots(i)`, in that order.
  Array pivots;
};
/// The LU factorisation in the packed form that `lu_solve` takes.
LuFactors lu_factor(const Operand& a);
enum class Transposition : std::uint8_t { none, plain, conjugate };
/// `solve`, given the factors of a square matrix.
Array lu_solve(const LuFactors& factors, const Operand& b,
               Transposition transposition = Transposition::none);

/// `solve` in O(n) time, with pivoting. Row i has `lower(i)`, `main(i)` and `upper(i)`, so the
/// first of `lower` and the last of `upper` are not read. `b` has the rank of `main`, or one more.
Array tridiagonal_solve(const Operand& lower, const Operand& main, const Operand& upper,
                        const Operand& b);
/// The same with so many diagonals below and above the main one. Element (i, j) of the matrix is
/// `bands(above + i - j, j)`.
Array solve_banded(std::int64_t below, std::int64_t above, const Operand& bands, const Operand& b);
/// The x with a x + x b = c.
Array solve_sylvester(const Operand& a, const Operand& b, const Operand& c);

/// Its derivatives are right at singular matrices too.
Array det(const Operand& a);
struct Slogdet {
  Array sign;
  Array logabsdet;
};
/// The sign of the determinant, and the logarithm of its magnitude.
Slogdet slogdet(const Operand& a);

/// Whether an orthogonal factor has min(rows, columns) vectors, or is square. The vectors that
/// complete it are arbitrary, and their derivative is NaN.
enum class Basis : bool { reduced, complete };

struct Qr {
  Array q;
  Array r;
};
/// a = q r, for orthonormal columns q and an upper triangle r.
Qr qr(const Operand& a, Basis basis = Basis::reduced);

struct Eigh {
  /// In ascending order.
  Array eigenvalues;
  /// As columns. Their derivative is NaN where eigenvalues repeat.
  Array eigenvectors;
};
/// The eigendecomposition of (a + a^T) / 2.
Eigh eigh(const Operand& a);
/// The eigenvalues of `eigh`.
Array eigvalsh(const Operand& a);

/// Both are complex, also for a real matrix.
struct Eig {
  /// In ascending order of their real parts, and then of their imaginary parts.
  Array eigenvalues;
  /// As columns of length 1. Their derivative is NaN where eigenvalues repeat.
  Array eigenvectors;
};
/// The eigendecomposition of any square matrix.
Eig eig(const Operand& a);
/// The eigenvalues of `eig`.
Array eigvals(const Operand& a);

// The derivatives of these three are right where eigenvalues or singular values repeat.

/// The matrix exponential.
Array expm(const Operand& a);
/// The principal square root. It is complex, also for a real matrix.
Array sqrtm(const Operand& a);

/// The side on which the positive semidefinite factor stands.
enum class PolarSide : bool { right, left };
struct Polar {
  /// Its columns or its rows, whichever are fewer, are orthonormal.
  Array unitary;
  Array positive;
};
/// The polar decomposition, into a unitary and a positive semidefinite factor.
Polar polar(const Operand& a, PolarSide side = PolarSide::right);

/// a = u diag(s) vh, with `s` in descending order.
struct Svd {
  Array u;
  Array s;
  Array vh;
};
/// The singular value decomposition. To differentiate the vectors, use `Basis::reduced`.
Svd svd(const Operand& a, Basis basis = Basis::complete);
/// The singular values, in descending order.
Array svdvals(const Operand& a);

// In these, singular values up to `rtol` times the largest count as zero. By default it is
// max(rows, columns) times the type's eps. Derivatives are those at a constant rank.
Array matrix_rank(const Operand& a, const std::optional<Array>& rtol = {});
/// The pseudo-inverse, with `rtol` as in `matrix_rank`.
Array pinv(const Operand& a, const std::optional<Array>& rtol = {});
struct Lstsq {
  /// The shortest x that minimises the norm of a x - b.
  Array solution;
  /// That norm squared, for each column of `b`.
  Array residuals;
  Array rank;
  Array singular_values;
};
/// The least-squares solution of a x = b, with `rtol` as in `matrix_rank`.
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
/// The norm of each matrix.
Array matrix_norm(const Operand& a, MatrixNorm kind = MatrixNorm::frobenius,
                  KeepDims keep = KeepDims::no);

/// The condition number in that norm, which is inf for a singular matrix.
Array cond(const Operand& a, MatrixNorm kind = MatrixNorm::max_singular_value);

/// The product of matrices in the cheapest order. The first and the last may be vectors.
Array multi_dot(const std::vector<Array>& factors, Location where = Location::current());
/// `inv` for a tensor, whose `leading` axes count as rows.
Array tensorinv(const Operand& a, int leading = 2);
/// `solve` for a tensor, of whose axes as many as `b` has count as rows.
Array tensorsolve(const Operand& a, const Operand& b);

// Matrices of special forms. Those that take vectors map over any leading axes.

/// Scalars and vectors count as matrices of one row.
Array block_diag(const std::vector<Array>& blocks, Location where = Location::current());
/// Constant along its diagonals, or for `hankel` along its antidiagonals. `column` is the first
/// column, and `row` the first row or the last one; `column` has the element that they share.
Array toeplitz(const Operand& column, const Operand& row);
/// Constant along its antidiagonals, with that first column and that last row.
Array hankel(const Operand& column, const Operand& row);
/// Each column is the one before it, rolled down by one place.
Array circulant(const Operand& column);
/// Its eigenvalues are the roots of the polynomial, whose coefficients start with the highest
/// power.
Array companion(const Operand& coefficients);
/// abs(a(i) - a(j))
Array fiedler(const Operand& a);
/// 1 / (i + j + 1)
Array hilbert(const Size& n, Location where = Location::current());
/// `n` is a power of two.
Array hadamard(const Size& n, DType dtype = DType::i64, Location where = Location::current());

}  // namespace adjoin::linalg
