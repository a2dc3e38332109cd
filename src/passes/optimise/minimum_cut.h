// The lightest set of vertices that separates a graph's sources from its sinks.
#pragma once

#include <cstdint>
#include <vector>

namespace adjoin::passes {

struct WeightedVertex {
  std::int64_t weight = 0;
  /// Earlier vertices. A source has none.
  std::vector<std::size_t> inputs;
  bool is_sink = false;
};

/// For each vertex, whether it is in the cut. Of equally light cuts, this is the one nearest the
/// sources.
std::vector<bool> minimum_cut(const std::vector<WeightedVertex>& vertices);

}  // namespace adjoin::passes
