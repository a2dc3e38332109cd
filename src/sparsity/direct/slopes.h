// The tangent of an array, in all runs of its block (space.h), as a table of where its slopes are
// kept.
#pragma once

#include <memory>
#include <span>

#include "sparsity/direct/space.h"

namespace adjoin::sparsity {

/// The values that one slope takes in all the runs of its block.
struct Store {
  /// At first the scalar itself. As each enclosing loop ends, it is stacked along a new axis.
  ir::Value* value = nullptr;
  /// Whether it has no masked zeros, and so needs no guard (autodiff/tangents.h).
  bool counts = false;
};

struct Slope {
  std::int32_t column = 0;
  std::int32_t store = 0;
  std::int32_t run = 0;
};

/// The slopes of each element, in CSR form. An element's slopes in the same column add up.
struct Slopes {
  std::vector<std::int32_t> offsets = {0};
  std::vector<Slope> all;

  std::int32_t size() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
  std::span<const Slope> of(std::int64_t element) const {
    return std::span(all).subspan(offsets[element], offsets[element + 1] - offsets[element]);
  }

  /// Ends an element, which gets the slopes appended since the previous one.
  void end_element() { offsets.push_back(static_cast<std::int32_t>(all.size())); }
  /// Appends `count` elements of `source`, which is null for zeros.
  void append(const Slopes* source, std::int64_t first, std::int64_t count);
};

using SharedSlopes = std::shared_ptr<const Slopes>;

/// What has been added to an accumulator, by element.
using Additions = std::vector<std::pair<std::int32_t, Slope>>;
Slopes sum_up(const Additions& additions, std::int32_t size);

}  // namespace adjoin::sparsity
