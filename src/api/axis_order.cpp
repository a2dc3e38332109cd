#include "api/axis_order.h"

#include <algorithm>
#include <numeric>

#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::trace {

AxisOrder order_of_dense_axes(const runtime::Extents& shape, const runtime::Extents& strides) {
  AxisOrder order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t axis) { return strides[axis]; });
  return runtime::is_row_major(permuted(shape, order), permuted(strides, order)) ? order
                                                                                 : AxisOrder();
}

AxisOrder order_in_memory(const Array& array) {
  const detail::ArrayData& data = detail::ArrayAccess::data(array);
  // A slice of our own is passed dense, so that it is no reason to compile again.
  if (data.strides.empty() || !data.tensor.is_borrowed()) return {};
  return order_of_dense_axes(data.tensor.shape(), data.strides);
}

runtime::Tensor tensor_in_order(const Array& array, const AxisOrder& order) {
  if (is_complex(array)) return tensor_in_order(storage_of(array), order);
  if (order.empty() && !on_gpu(array)) return tensor_of(array);
  const runtime::Tensor& view = detail::ArrayAccess::data(array).tensor;
  if (order.empty()) return view;
  return runtime::Tensor::borrow(view.dtype(), permuted(view.shape(), order), view.data());
}

Array with_original_axes(const Array& stored, const AxisOrder& order) {
  if (order.empty()) return stored;
  AxisOrder inverse(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) inverse[order[k]] = k;
  return apply(is_weak(stored), [&](Trace& trace) {
    return permute(trace.builder(), trace.value(stored), inverse);
  });
}

}  // namespace adjoin::trace
