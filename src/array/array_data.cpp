#include "array/array_data.h"

#include <algorithm>
#include "cuda/memory.h"

namespace adjoin {
namespace {

thread_local std::uint64_t current_trace_id = 0;

}  // namespace

Array detail::ArrayAccess::adopt(std::shared_ptr<ArrayData> data) {
  data->where = trace::here();
  if (current_trace_id != 0) data->trace_id = current_trace_id;
  Array array;
  array.data_ = std::move(data);
  return array;
}

Array detail::ArrayAccess::make(ArrayData&& data) {
  return adopt(std::make_shared<ArrayData>(std::move(data)));
}

Array detail::ArrayAccess::make(runtime::Tensor&& tensor, std::vector<std::int64_t>&& strides,
                                bool weak) {
  auto data = std::make_shared_for_overwrite<ArrayData>();
  data->weak = weak;
  data->tensor = std::move(tensor);
  data->strides = std::move(strides);
  return adopt(std::move(data));
}

const detail::ArrayData& detail::ArrayAccess::data(const Array& array) {
  if (!array.data_) {
    trace::reject(ErrorKind::value,
                  "this Array holds nothing, as it was default-constructed or moved from; assign "
                  "to it first");
  }
  if (array.data_->is_donated) {
    trace::reject(ErrorKind::value,
                  "this Array was donated to a compiled function, and is no longer valid; use that "
                  "call's result, or take the argument out of donate_argnums");
  }
  return *array.data_;
}

void detail::ArrayAccess::donate(const Array& array) noexcept {
  const ArrayData* data = array.data_.get();
  if (!data || data->value) return;
  if (!data->parts.empty()) return donate(data->parts.front());
  if (data->resident ? data->resident->is_borrowed() : data->tensor.is_borrowed()) return;
  data->is_donated = true;
  data->resident = nullptr;
  data->tensor = {};
  data->gathered = nullptr;
}

namespace trace {

using detail::ArrayAccess;
using runtime::Tensor;

void set_current_trace_id(std::uint64_t id) { current_trace_id = id; }

Array concrete(Tensor tensor, bool weak) {
  if (is_complex(tensor.dtype())) return from_interleaved(concrete(tensor.as_pairs(), weak));
  return ArrayAccess::make(std::move(tensor), {}, weak);
}

Array from_interleaved(Array pairs) {
  const bool weak = is_weak(pairs);
  return ArrayAccess::make({.weak = weak, .parts = {std::move(pairs)}});
}

const Array& storage_of(const Array& array) {
  const Leaves& parts = ArrayAccess::data(array).parts;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): either is a part of the argument.
  return parts.size() == 1 ? parts.front() : array;
}

bool is_complex(const Array& array) { return !ArrayAccess::data(array).parts.empty(); }

bool is_traced(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  return data.value != nullptr || std::ranges::any_of(data.parts, is_traced);
}

bool is_weak(const Array& array) { return ArrayAccess::data(array).weak; }

std::optional<runtime::Scalar> constant_scalar(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (data.value || data.resident || is_complex(array) || data.tensor.rank() > 0)
    return std::nullopt;
  return data.tensor.get(0);
}

Tensor owned(Tensor tensor) { return tensor.is_borrowed() ? tensor.copy() : std::move(tensor); }

}  // namespace trace
}  // namespace adjoin
