// Where the windows of a convolution or a pooling lie.
#pragma once

#include "onnx/ops/table.h"

namespace adjoin::onnx {

/// Each list has an entry for each spatial axis.
struct Windows {
  /// From the attributes strides, dilations and pads.
  Windows(const Call& call, Integers window_sizes);

  std::size_t rank() const { return sizes.size(); }
  /// From a window's first element to its last.
  std::int64_t extent(std::size_t axis) const { return ((sizes[axis] - 1) * dilations[axis]) + 1; }
  /// Splits `total` padding between the two ends. `is_extra_after` says which gets an odd
  /// remainder.
  void share_padding(std::size_t axis, std::int64_t total, bool is_extra_after);
  /// Follows the attribute auto_pad, for the image `x`.
  void pad_automatically(const Call& call, const Array& x);

  Integers sizes;
  Integers strides;
  Integers dilations;
  Integers before;
  Integers after;
};

/// The value of a constant size. Throws NotKnown, which names `what`, if the size is dynamic.
std::int64_t fixed(const Size& size, std::string_view what);

}  // namespace adjoin::onnx
