#include "api/interop.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "adjoin/creation.h"
#include "ir/analysis/queries.h"
#include "runtime/sampling.h"
#include "trace/tracer.h"

namespace adjoin::interop {
namespace {

using detail::ArrayAccess;
using detail::ArrayData;
using detail::Leaves;
using trace::Trace;

using ValueTest = detail::FunctionRef<bool(const ir::Value*)>;

/// Searches back from a traced array for a value that satisfies `is_wanted`, going only through
/// values that satisfy `pass`.
bool has_source(const Array& array, ValueTest is_wanted, ValueTest pass) {
  if (!trace::is_traced(array)) return false;
  if (trace::is_complex(array)) {
    return std::ranges::any_of(ArrayAccess::data(array).parts, [&](const Array& part) {
      return has_source(part, is_wanted, pass);
    });
  }
  ir::Value* start = Trace::live_value(ArrayAccess::data(array));
  std::vector<const ir::Value*> waiting = {Trace::current()->resolved(start)};
  std::unordered_set<const ir::Op*> seen;
  while (!waiting.empty()) {
    const ir::Value* value = waiting.back();
    waiting.pop_back();
    if (value->is_constant() || !pass(value)) continue;
    if (is_wanted(value)) return true;
    if (!value->op || !seen.insert(value->op).second) continue;
    const ir::Values used = ir::free_values(*value->op);
    waiting.insert(waiting.end(), used.begin(), used.end());
  }
  return false;
}

Array borrow_from_gpu(Elements elements) {
  const runtime::Extents dense = runtime::dense_strides(elements.shape);
  const bool is_empty = runtime::element_count(elements.shape, trace::here()) == 0;
  for (std::size_t axis = 0; axis < elements.strides.size() && !is_empty; ++axis) {
    if (elements.shape[axis] == 1 || elements.strides[axis] == dense[axis]) continue;
    trace::reject(ErrorKind::value,
                  "an array on the GPU must be dense and row-major to be borrowed; make it so "
                  "first, as PyTorch's contiguous() does");
  }
  const cuda::Session session(trace::here());
  return trace::resident(cuda::DeviceTensor::borrow(
      elements.dtype, elements.shape, std::bit_cast<cuda::DevicePointer>(elements.data),
      std::move(elements.owner)));
}

/// Complex elements as reals with a last axis of size 2.
Elements as_pairs(Elements elements) {
  elements.dtype = part_type(elements.dtype);
  elements.shape.push_back(2);
  for (std::int64_t& stride : elements.strides) stride *= 2;
  if (!elements.strides.empty()) elements.strides.push_back(1);
  return elements;
}

Elements as_complex(Elements pairs) {
  pairs.dtype = complex_type(pairs.dtype);
  pairs.shape.pop_back();
  if (!pairs.strides.empty()) pairs.strides.pop_back();
  for (std::int64_t& stride : pairs.strides) stride /= 2;
  return pairs;
}

}  // namespace

Array borrow(Elements elements) {
  if (is_complex(elements.dtype))
    return trace::from_interleaved(borrow(as_pairs(std::move(elements))));
  if (elements.is_on_gpu) return borrow_from_gpu(std::move(elements));
  ArrayData view = ArrayAccess::data(detail::borrow_elements(
      elements.dtype, elements.data, std::nullopt, elements.shape, elements.strides, {}));
  view.owner = std::move(elements.owner);
  return ArrayAccess::make(std::move(view));
}

Elements elements_of(const Array& array, std::string_view used_as) {
  if (trace::is_complex(array)) {
    const Array known = trace::is_traced(array)
                            ? trace::concrete(trace::owned(trace::tensor_of(array, used_as)))
                            : array;
    return as_complex(elements_of(trace::storage_of(known), used_as));
  }
  const ArrayData& data = ArrayAccess::data(array);
  // Copy the `ArrayData`, so that donating the array does not free these elements.
  const auto kept = std::make_shared<const ArrayData>(
      data.value || data.resident || (!data.strides.empty() && !data.tensor.is_borrowed())
          ? ArrayData{.tensor = trace::owned(trace::tensor_of(array, used_as))}
          : data);
  return {kept->tensor.dtype(), kept->tensor.shape(), kept->strides, kept->tensor.data(), kept};
}

bool has_gpu() { return cuda::has_gpu(); }

bool is_on_gpu(const Array& array) { return trace::on_gpu(array) != nullptr; }

std::uintptr_t gpu_stream() {
  return std::bit_cast<std::uintptr_t>(cuda::Session(trace::here()).stream());
}

Elements gpu_elements_of(const Array& array, bool is_copy, std::uintptr_t stream) {
  if (trace::is_complex(array))
    return as_complex(gpu_elements_of(trace::storage_of(array), is_copy, stream));
  const cuda::Session session(trace::here());
  const cuda::DeviceTensor& own = *trace::on_gpu(array);
  const auto kept = std::make_shared<const cuda::DeviceTensor>(is_copy ? own.copy(session) : own);
  if (stream != 0)
    cuda::order_streams(session, session.stream(), std::bit_cast<cuda::Stream>(stream));
  return {kept->dtype(), kept->shape(), {}, std::bit_cast<void*>(kept->address()), kept, true};
}

Array independent(const Array& array) {
  if (trace::is_traced(array)) return array;
  if (trace::is_complex(array))
    return trace::from_interleaved(independent(trace::storage_of(array)));
  if (const cuda::DeviceTensor* own = trace::on_gpu(array)) {
    return trace::resident(own->is_borrowed() ? own->copy(cuda::Session(trace::here())) : *own,
                           trace::is_weak(array));
  }
  const ArrayData& data = ArrayAccess::data(array);
  if (!data.tensor.is_borrowed())
    return ArrayAccess::make({.weak = data.weak, .tensor = data.tensor, .strides = data.strides});
  return trace::concrete(trace::owned(trace::tensor_of(array)), data.weak);
}

Array weakened(const Array& array) {
  return trace::concrete(trace::owned(trace::tensor_of(array)), true);
}

bool is_profiling() { return runtime::is_profiling(); }

bool is_logging_compiles() { return trace::is_logging_compiles(); }

bool is_tracing() { return Trace::current() != nullptr; }

bool is_traced(const Array& array) { return trace::is_traced(array); }

bool is_weak(const Array& array) { return trace::is_weak(array); }

bool has_value(const Array& array) {
  const ArrayData& data = ArrayAccess::data(array);
  if (!data.value) return std::ranges::all_of(data.parts, has_value);
  const ir::Value* value = Trace::live_value(data);
  return Trace::current()->is_known(value);
}

std::string type_text(const Array& array) { return ir::to_string(trace::type_of(array)); }

bool carries_derivative(const Array& array) {
  // What comes from another rank may depend on that rank's arguments.
  const auto is_argument = [](const ir::Value* value) {
    return !value->op || value->defined_by(ir::OpCode::collective);
  };
  const auto lets_through = [](const ir::Value* value) {
    return is_float(value->dtype()) && !value->defined_by(ir::OpCode::stop_gradient);
  };
  return has_source(array, is_argument, lets_through);
}

bool depends_on(const Array& array, const std::vector<Array>& sources) {
  Leaves reals;
  for (const Array& source : sources) {
    const Leaves& parts = ArrayAccess::data(source).parts;
    std::ranges::copy(parts.empty() ? Leaves{source} : parts, std::back_inserter(reals));
  }
  const auto is_source = [&](const ir::Value* value) {
    return std::ranges::any_of(
        reals, [&](const Array& source) { return ArrayAccess::data(source).value == value; });
  };
  return has_source(array, is_source, [](const ir::Value* /*value*/) { return true; });
}

}  // namespace adjoin::interop
