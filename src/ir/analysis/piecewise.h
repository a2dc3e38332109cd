// Integers and conditions that are piecewise affine in the index of one loop, as the positions that
// a roll, a flip or a wrapped or reflected padding reads are.
//
//   (i + 1) % 100, for i < 100   is   i + 1 on [0, 99), and 0 on [99, 100)
#pragma once

#include "ir/analysis/ranges.h"
#include "ir/flat_map.h"

namespace adjoin::ir {

/// slope * i + offset, for i from `first` up to `end`. A condition is 0 or 1.
struct Segment {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t slope = 0;
  std::int64_t offset = 0;

  std::int64_t at(std::int64_t i) const { return (slope * i) + offset; }
  Range range() const;
};

struct Piecewise {
  /// Of a loop with a constant count. Null for a constant.
  const Value* index = nullptr;
  /// In order, and covering every iteration. Empty if the value has no such form.
  std::vector<Segment> segments;

  explicit operator bool() const { return !segments.empty(); }
  bool lies_in(std::int64_t first, std::int64_t end) const;
};

class PiecewiseForms {
 public:
  /// `ranges` knows the counts of loops that are still being built.
  explicit PiecewiseForms(const Ranges* ranges = nullptr) : ranges_(ranges) {}

  Piecewise of(const Value* value) { return find(value, 0); }

 private:
  Piecewise find(const Value* value, int depth);
  Piecewise derive(const Op& op, int depth);

  const Ranges* ranges_;
  FlatMap<const Value*, Piecewise> forms_;
};

}  // namespace adjoin::ir
