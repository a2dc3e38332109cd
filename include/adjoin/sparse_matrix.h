// Sparse matrices whose values can be differentiated. docs/linear-systems.md is the manual.
#pragma once

#include <span>

#include "adjoin/sparse.h"

namespace adjoin::detail {

/// A pattern, and what has been worked out from it. Equal patterns share one.
struct SparseLayout;

}  // namespace adjoin::detail

namespace adjoin::sparse {

/// A tree whose one leaf is the vector of its values, row by row. Its pattern is static.
class Matrix {
 public:
  /// Entry k is `values(k)`, at `(row_indices[k], column_indices[k])`. Those at one place are
  /// added.
  Matrix(std::int32_t rows, std::int32_t columns, std::span<const std::int32_t> row_indices,
         std::span<const std::int32_t> column_indices, const Operand& values);
  /// From the pattern and the result of a `Derivative`.
  Matrix(const Pattern& pattern, const Operand& values);

  /// In the format `csr`.
  const Pattern& pattern() const;
  const Array& values() const { return values_; }
  /// The same pattern, with other values in its order.
  Matrix with_values(const Operand& values) const;

  Matrix transposed(Location where = Location::current()) const;
  Array diagonal(Location where = Location::current()) const;
  Array to_dense(Location where = Location::current()) const;

  auto tree_fields() { return std::tie(values_, layout_number_); }
  /// For Adjoin's own use.
  const std::shared_ptr<detail::SparseLayout>& layout() const { return layout_; }

 private:
  std::shared_ptr<detail::SparseLayout> layout_;
  /// Unlike the layout's address, it is never used again.
  std::uint64_t layout_number_ = 0;
  Array values_;
};

/// `x` is a vector or a dense matrix.
Array matmul(const Matrix& a, const Operand& x);
Array matmul(const Operand& x, const Matrix& a);

struct SolveOptions {
  /// If not set, a singular matrix gives NaN.
  bool throws = true;
};

/// The x with a x = b, for a vector or a dense matrix `b`, by a direct method. A derivative is one
/// more solve with the same factors. Throws ValueError, when it runs, if `a` is singular. It cannot
/// be exported.
Array solve(const Matrix& a, const Operand& b, const SolveOptions& options = {});

}  // namespace adjoin::sparse
