// The tangent of an array, in all runs of its block, as a list of where its slopes are kept.
#pragma once

#include <memory>
#include <span>

#include "sparsity/direct/space.h"

namespace adjoin::sparsity {

/// What one scalar in the code comes to in all of its runs.
struct Store {
  /// The scalar itself, and then an array with an axis for each loop around it that has ended.
  ir::Value* value = nullptr;
  /// Whether it has no zeros that mean "does not count" (autodiff/tangents.h).
  bool counts = false;
};

struct Slope {
  std::int32_t column = 0;
  std::int32_t store = 0;
  std::int32_t run = 0;
};

/// For each element. Slopes of one element in one column add up.
struct Slopes {
  std::vector<std::int32_t> offsets = {0};
  std::vector<Slope> all;

  std::int32_t size() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
  std::span<const Slope> of(std::int64_t element) const {
    return std::span(all).subspan(offsets[element], offsets[element + 1] - offsets[element]);
  }

  /// Makes an element of the slopes that were appended since the last one.
  void end_element() { offsets.push_back(static_cast<std::int32_t>(all.size())); }
  /// Appends `count` elements of `source`, which is null for zeros.
  void append(const Slopes* source, std::int64_t first, std::int64_t count);
};

using SharedSlopes = std::shared_ptr<const Slopes>;

/// What has been added to an accumulator, by element.
using Additions = std::vector<std::pair<std::int32_t, Slope>>;
Slopes sum_up(const Additions& additions, std::int32_t size);

}  // namespace adjoin::sparsity
