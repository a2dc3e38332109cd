// Where a matrix can be non-zero.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace adjoin::sparsity {

/// Limits on the elements of any one array in the function, and on the entries of the pattern.
inline constexpr std::int64_t most_elements = 50'000'000;
inline constexpr std::int64_t most_nonzeros = 50'000'000;

/// In CSR form, with each row's columns in increasing order.
struct Pattern {
  std::int32_t columns = 0;
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> indices;

  std::int32_t rows() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
  std::int32_t count(std::int32_t row) const { return offsets[row + 1] - offsets[row]; }
  std::span<const std::int32_t> row(std::int32_t row) const {
    return std::span(indices).subspan(offsets[row], count(row));
  }
  /// Ends a row, which gets the indices appended since the previous one.
  void end_row() { offsets.push_back(static_cast<std::int32_t>(indices.size())); }
};

Pattern transposed(const Pattern& pattern);
/// The union of a square pattern and its transpose.
Pattern symmetrised(const Pattern& pattern);

}  // namespace adjoin::sparsity
