#pragma once

#include "adjoin/sparse_matrix.h"
#include "kernels/sparse/direct_solver.h"
#include "support/fork_gate.h"

namespace adjoin::detail {

struct SparseLayout {
  /// The one that is alive for this pattern, or else a new one.
  static std::shared_ptr<SparseLayout> of(sparse::Pattern pattern);

  /// It is made on first use. The pattern must be square.
  kernels::DirectSolver& solver();

  sparse::Pattern pattern;
  std::uint64_t number = 0;
  /// The pattern's vectors, as arrays.
  Array offsets;
  Array rows;
  Array columns;

 private:
  Mutex mutex_;
  std::unique_ptr<kernels::DirectSolver> solver_;
};

}  // namespace adjoin::detail

namespace adjoin::sparse {

/// The values of `a`. A tree's leaf may have been given another shape, which this refuses.
Array checked_values(const Matrix& a);
/// `x`, which must be a vector or a matrix with so many rows.
Array checked_operand(const Array& x, std::int32_t rows, std::string_view what);

}  // namespace adjoin::sparse
