// L D U factors of a sparse matrix whose pattern is fixed, with no pivoting. The work is a few
// loops over tables of indices, so it can be batched and exported.
#pragma once

#include "library/integrate/ordering.h"
#include "library/integrate/state.h"

namespace adjoin::integrate {

class SparseLu {
 public:
  struct Factors {
    Array lower;
    Array inverse_pivots;
    Array upper;
  };

  explicit SparseLu(const Elimination& elimination);

  /// A matrix is the vector of so many entries, which include those that elimination fills in.
  std::int32_t entries() const { return starts_.back(); }
  std::int32_t position(std::int32_t row, std::int32_t column) const;

  /// They have no derivative. The matrix may be complex.
  Factors factor(X matrix) const;
  /// Its derivative is another solve with the same factors.
  Array solve(X matrix, const Factors& factors, X b) const;

 private:
  /// Some of the entries, row by row in the order of elimination.
  struct Entries {
    Array positions;
    Array rows;
    Array columns;
  };

  Entries select(FunctionRef<bool(std::int32_t position, std::int32_t diagonal)> is_wanted) const;
  Array substitute(const Factors& factors, X b, bool is_transposed) const;

  std::vector<std::int32_t> order_;
  /// The step at which each unknown is eliminated.
  std::vector<std::int32_t> turn_;
  /// Where the row of each step begins, and where its pivot is.
  std::vector<std::int32_t> starts_;
  std::vector<std::int32_t> diagonals_;
  /// Of each entry. Within a row they are in the order of elimination.
  std::vector<std::int32_t> columns_;
  Entries all_;
  Entries lower_;
  Entries upper_;
};

}  // namespace adjoin::integrate
