#include "library/integrate/ordering.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <set>
#include <tuple>

namespace adjoin::integrate {

namespace {

using Graph = std::vector<std::vector<std::int32_t>>;

/// Each unknown's neighbours, sorted.
Graph graph_of(std::int32_t size, const Couplings& couplings) {
  Graph graph(size);
  for (const auto& [row, column] : couplings) {
    if (row == column) continue;
    graph[row].push_back(column);
    graph[column].push_back(row);
  }
  for (std::vector<std::int32_t>& own : graph) {
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
  }
  return graph;
}

/// What can be reached from `start`, which is then marked as seen.
std::vector<std::int32_t> breadth_first(const Graph& graph, std::int32_t start,
                                        std::vector<bool>& is_seen) {
  std::vector<std::int32_t> order = {start};
  is_seen[start] = true;
  for (std::size_t next = 0; next < order.size(); ++next) {
    const auto first_new = std::ssize(order);
    for (const std::int32_t other : graph[order[next]]) {
      if (!is_seen[other]) order.push_back(other);
      is_seen[other] = true;
    }
    std::ranges::stable_sort(order.begin() + first_new, order.end(), {},
                             [&](std::int32_t k) { return graph[k].size(); });
  }
  return order;
}

Band band_of(std::vector<std::int32_t> turns, const Couplings& couplings) {
  std::int32_t width = 0;
  for (const auto& [row, column] : couplings)
    width = std::max(width, std::abs(turns[row] - turns[column]));
  return {std::move(turns), width};
}

}  // namespace

Band order_in_band(std::int32_t size, const Couplings& couplings) {
  const Graph graph = graph_of(size, couplings);
  std::vector<std::int32_t> turns(size);
  std::iota(turns.begin(), turns.end(), 0);
  const Band given = band_of(turns, couplings);
  std::vector<bool> is_explored(size);
  std::vector<bool> is_placed(size);
  std::int32_t turn = 0;
  for (std::int32_t k = 0; k < size; ++k) {
    if (is_explored[k]) continue;
    // A first search finds one end of this part of the graph.
    const std::int32_t end = breadth_first(graph, k, is_explored).back();
    for (const std::int32_t unknown : breadth_first(graph, end, is_placed)) turns[unknown] = turn++;
  }
  const Band found = band_of(turns, couplings);
  return found.width < given.width ? found : given;
}

std::optional<Elimination> eliminate_by_degree(std::int32_t size, const Couplings& couplings,
                                               double most_updates) {
  Elimination result{.later = graph_of(size, couplings)};
  Graph& neighbours = result.later;
  // Of equal degrees, the unknown that waits for the fewest others comes first. That gives
  // separate chains of updates, which the processor overlaps.
  std::vector<std::int32_t> depths(size);
  const auto key = [&](std::int32_t k) { return std::tuple(neighbours[k].size(), depths[k], k); };
  std::set<std::tuple<std::size_t, std::int32_t, std::int32_t>> by_degree;
  for (std::int32_t k = 0; k < size; ++k) by_degree.insert(key(k));
  double updates = 0;
  while (!by_degree.empty()) {
    const std::int32_t pivot = std::get<2>(by_degree.extract(by_degree.begin()).value());
    const std::vector<std::int32_t>& clique = neighbours[pivot];
    updates += static_cast<double>(clique.size() * clique.size());
    if (updates > most_updates) return std::nullopt;
    result.order.push_back(pivot);
    // Eliminating an unknown couples all its neighbours to each other.
    for (const std::int32_t other : clique) {
      by_degree.erase(key(other));
      std::vector<std::int32_t> joined;
      std::ranges::set_union(neighbours[other], clique, std::back_inserter(joined));
      std::erase_if(joined, [&](std::int32_t k) { return k == pivot || k == other; });
      neighbours[other] = std::move(joined);
      depths[other] = std::max(depths[other], depths[pivot] + 1);
      by_degree.insert(key(other));
    }
  }
  return result;
}

}  // namespace adjoin::integrate
