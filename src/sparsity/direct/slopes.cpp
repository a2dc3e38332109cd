#include "sparsity/direct/slopes.h"

#include <numeric>

#include "sparsity/pattern.h"

namespace adjoin::sparsity {

void Slopes::append(const Slopes* source, std::int64_t first, std::int64_t count) {
  for (std::int64_t element = first; element < first + count; ++element) {
    for (const Slope& slope : source ? source->of(element) : std::span<const Slope>())
      all.push_back(slope);
    end_element();
  }
  if (std::ssize(all) > most_nonzeros || size() > most_elements) throw NotApplicable();
}

Slopes sum_up(const Additions& additions, std::int32_t size) {
  Slopes sums{std::vector<std::int32_t>(size + 1), std::vector<Slope>(additions.size())};
  for (const auto& [element, slope] : additions) ++sums.offsets[element + 1];
  std::partial_sum(sums.offsets.begin(), sums.offsets.end(), sums.offsets.begin());
  std::vector<std::int32_t> next = sums.offsets;
  for (const auto& [element, slope] : additions) sums.all[next[element]++] = slope;
  return sums;
}

}  // namespace adjoin::sparsity
