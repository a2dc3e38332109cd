// Bounds on integers, which prove indices safe and trip counts short.
#pragma once

#include <limits>
#include <unordered_map>

#include "ir/ir.h"

namespace adjoin::ir {

/// Inclusive.
struct Range {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

/// The constant that is added to `index` to give `value`, if that is how it is computed.
std::optional<std::int64_t> offset_from(const Value* index, const Value* value);

class Ranges {
 public:
  /// Bounds of an i64 scalar, from how it is computed and what has been assumed.
  Range of(const Value* value) const { return bound(value, 0); }

  /// Says that `index` counts up to `count`, for a loop that is still being built.
  void set_loop_count(const Value* index, const Value* count) { counts_[index] = count; }
  /// The count of the `for` whose index this is, or null.
  const Value* loop_count(const Value* index) const;

  /// Takes a condition to be true or false. It gives a mark, and `forget(mark)` ends the
  /// assumption.
  std::size_t assume(const Value* condition, bool holds);
  void forget(std::size_t mark) { assumed_.resize(mark); }

 private:
  Range bound(const Value* value, int depth) const;
  Range derive(const Op& op, int depth) const;
  void assume_order(const Value* smaller, const Value* larger, std::int64_t gap);
  void assume_unequal(const Value* a, const Value* b);

  std::unordered_map<const Value*, const Value*> counts_;
  std::vector<std::pair<const Value*, Range>> assumed_;
};

}  // namespace adjoin::ir
