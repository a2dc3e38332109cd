#include "sparsity/pattern.h"

#include <algorithm>
#include <numeric>

namespace adjoin::sparsity {

Pattern transposed(const Pattern& pattern) {
  Pattern result{.columns = pattern.rows(),
                 .offsets = std::vector<std::int32_t>(pattern.columns + 1),
                 .indices = std::vector<std::int32_t>(pattern.indices.size())};
  for (const std::int32_t column : pattern.indices) ++result.offsets[column + 1];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<std::int32_t> next = result.offsets;
  for (std::int32_t row = 0; row < pattern.rows(); ++row) {
    for (const std::int32_t column : pattern.row(row)) result.indices[next[column]++] = row;
  }
  return result;
}

Pattern symmetrised(const Pattern& pattern) {
  const Pattern mirror = transposed(pattern);
  Pattern result{.columns = pattern.columns};
  for (std::int32_t row = 0; row < pattern.rows(); ++row) {
    std::ranges::set_union(pattern.row(row), mirror.row(row), std::back_inserter(result.indices));
    result.end_row();
  }
  return result;
}

}  // namespace adjoin::sparsity
