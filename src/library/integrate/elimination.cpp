#include "library/integrate/elimination.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace adjoin::integrate {

std::optional<Elimination> eliminate_by_degree(
    std::int32_t size, const std::vector<std::pair<std::int32_t, std::int32_t>>& couplings,
    double most_updates) {
  Elimination result;
  std::vector<std::vector<std::int32_t>>& neighbours = result.later;
  neighbours.resize(size);
  for (const auto& [row, column] : couplings) {
    if (row == column) continue;
    neighbours[row].push_back(column);
    neighbours[column].push_back(row);
  }
  std::set<std::pair<std::size_t, std::int32_t>> by_degree;
  for (std::int32_t k = 0; k < size; ++k) {
    std::vector<std::int32_t>& own = neighbours[k];
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    by_degree.emplace(own.size(), k);
  }
  double updates = 0;
  while (!by_degree.empty()) {
    const std::int32_t pivot = by_degree.extract(by_degree.begin()).value().second;
    const std::vector<std::int32_t>& clique = neighbours[pivot];
    updates += static_cast<double>(clique.size() * clique.size());
    if (updates > most_updates) return std::nullopt;
    result.order.push_back(pivot);
    // Eliminating an unknown couples all its neighbours to each other.
    for (const std::int32_t other : clique) {
      by_degree.erase({neighbours[other].size(), other});
      std::vector<std::int32_t> joined;
      std::ranges::set_union(neighbours[other], clique, std::back_inserter(joined));
      std::erase_if(joined, [&](std::int32_t k) { return k == pivot || k == other; });
      by_degree.emplace(joined.size(), other);
      neighbours[other] = std::move(joined);
    }
  }
  return result;
}

}  // namespace adjoin::integrate
