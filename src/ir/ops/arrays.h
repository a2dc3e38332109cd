// The attributes of `view` and `reduce`.
#pragma once

#include <cstdint>
#include <vector>
#include "ir/ops/control.h"

namespace adjoin::ir {

/// A step along axis k of the result is `steps[k]` steps along axis `axes[k]` of the operand. So a
/// transpose has the axes [1, 0] and the steps [1, 1], and x[::-2] the axes [0] and the steps [-2].
struct ViewAttributes {
  /// In `axes`, for an axis along which the result repeats the same elements.
  static constexpr std::int64_t repeated = -1;

  std::vector<std::int64_t> axes;
  std::vector<std::int64_t> steps;
  /// Of a buffer: nothing else reaches these elements until the block ends, so it counts as a
  /// buffer of its own.
  bool apart = false;

  /// With steps of 1.
  static ViewAttributes permuting(std::vector<std::int64_t> order);
  static ViewAttributes keeping_axes(std::size_t rank);
  void add_axis(std::int64_t axis, std::int64_t step);

  void fields(auto& field) {
    field("axes", axes);
    field("steps", steps);
    field("apart", apart);
  }
  bool operator==(const ViewAttributes&) const = default;
};

struct ReduceAttributes {
  /// In increasing order.
  std::vector<std::int64_t> axes;
  /// Any but `stack`.
  Combine combine = Combine::sum;

  void fields(auto& field) {
    field("axes", axes);
    field("combine", combine);
  }
  bool operator==(const ReduceAttributes&) const = default;
};

}  // namespace adjoin::ir
