#include "api/axis_order.h"

#include <algorithm>
#include <numeric>

#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin::trace {

AxisOrder order_in_memory(const Array& array) {
  const detail::ArrayData& data = detail::ArrayAccess::data(array);
  if (data.strides.empty()) return {};
  AxisOrder order(data.strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t axis) { return data.strides[axis]; });
  std::int64_t dense_stride = 1;
  for (std::size_t k = order.size(); k-- > 0;) {
    const std::int64_t size = data.tensor.shape()[order[k]];
    if (size != 1 && data.strides[order[k]] != dense_stride) return {};
    dense_stride *= size;
  }
  return order;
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
