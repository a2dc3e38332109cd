// What the library computes for Eigen's decompositions. It needs none of Eigen's headers, so that
// the algorithms are compiled once, and not for each of a user's matrix types.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "adjoin/scalar.h"

namespace adjoin::detail {

/// A matrix, row by row.
struct Elements {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<Scalar> values;
};

/// The factors of P A Q, for permutations P and Q. The pivots are chosen as Eigen chooses them, but
/// with no C++ branch, so places and counts are `Scalar`s too. Copies share everything.
class Factorisation {
 public:
  enum class Method : std::uint8_t {
    ldlt,
    partial_lu,
    full_lu,
    qr,
    column_qr,
    full_qr,
    complete_orthogonal,
  };
  /// P, Q, and the orthogonal factors on the left and on the right.
  enum class Factor : std::uint8_t { rows, columns, left, right };

  /// `ldlt` reads the lower triangle. Only `complete_orthogonal` depends on the threshold.
  Factorisation(Method method, const Elements& matrix, const std::optional<Scalar>& threshold);

  /// The triangular factors and the reflections' vectors, in one matrix.
  Elements packed() const;
  /// The factor's product with `x`.
  Elements apply(Factor factor, const Elements& x, bool is_transposed) const;
  /// The row or column that each step swapped with its own, or the weight of each reflection.
  std::vector<Scalar> steps(Factor factor) const;
  Elements solve(const Elements& b, bool is_transposed,
                 const std::optional<Scalar>& threshold) const;

  /// Pivots up to this fraction of the largest count as zero, unless another is given.
  Scalar default_threshold() const;
  Scalar rank(const std::optional<Scalar>& threshold) const;
  Scalar nonzero_pivots() const;
  Scalar largest_pivot() const;
  /// A basis of the null space, for `full_lu`.
  Elements kernel(std::int64_t rank) const;
  /// For `ldlt`, the size of what follows a pivot of zero. Unless it is 0, the factors are wrong.
  Scalar unexplained() const;

  Scalar determinant() const;
  /// Its sign, and the logarithm of its magnitude.
  std::pair<Scalar, Scalar> log_determinant() const;
  /// The reciprocal of the condition number in the 1-norm.
  Scalar reciprocal_condition() const;

  /// For Adjoin's own use.
  struct State;

 private:
  std::shared_ptr<const State> state_;
};

// Real functions of a square matrix. Their derivatives are right where eigenvalues repeat, and they
// give NaN where there is no real principal value.

Array real_root(const Array& a);
Array real_logarithm(const Array& matrix);
Array real_power(const Array& a, const Scalar& exponent);
/// The square root of the symmetric `a`, given its eigenvalues and eigenvectors.
Array symmetric_root(const Array& a, const Array& values, const Array& vectors);

}  // namespace adjoin::detail
