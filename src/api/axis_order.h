// Strided views that are dense apart from the order of their axes, such as a column-major matrix.
// Compiled code takes their memory unchanged and transposes it inside the program, which needs no
// copy.
#pragma once

#include "trace/array_queries.h"

namespace adjoin::trace {

/// An array's axes, from the slowest in memory to the fastest. Empty means row-major.
using AxisOrder = std::vector<std::size_t>;

/// Empty unless the array is a real, strided view without gaps, repeats or reversals.
AxisOrder order_in_memory(const Array& array);
/// The same for any strides. It is empty if no order of the axes makes them dense.
AxisOrder order_of_dense_axes(const runtime::Extents& shape, const runtime::Extents& strides);

/// The elements with their axes in `order`, without a copy if that is `order_in_memory`. For an
/// array on the GPU it gives only the type and shape. A complex array gives its pairs.
runtime::Tensor tensor_in_order(const Array& array, const AxisOrder& order);

/// The inverse of `tensor_in_order`, for a traced array.
Array with_original_axes(const Array& stored, const AxisOrder& order);

template <class T>
std::vector<T> permuted(const std::vector<T>& for_each_axis, const AxisOrder& order) {
  std::vector<T> result;
  for (const std::size_t axis : order) result.push_back(for_each_axis[axis]);
  return result;
}

}  // namespace adjoin::trace
