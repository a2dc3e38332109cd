#include "trace/array_queries.h"

#include <cstring>

#include "support/fork_gate.h"
#include "trace/tracer.h"

namespace adjoin::trace {
namespace {

using detail::ArrayAccess;
using runtime::Tensor;

template <class Element>
void gather_rows(const Tensor& source, const runtime::Extents& strides, const Tensor& dense) {
  const auto* from = reinterpret_cast<const Element*>(source.data());
  auto* to = reinterpret_cast<Element*>(dense.data());
  const std::int64_t length = source.shape().back();
  runtime::Extents position(strides.size() - 1);
  for (const Element* end = to + dense.size(); to != end; to += length) {
    for (std::int64_t k = 0; k < length; ++k)
      std::memcpy(to + k, from + (k * strides.back()), sizeof *to);
    for (std::size_t axis = position.size(); axis-- > 0;) {
      const bool goes_on = ++position[axis] < source.shape()[axis];
      from += goes_on ? strides[axis] : strides[axis] * (1 - position[axis]);
      if (goes_on) break;
      position[axis] = 0;
    }
  }
}

Tensor gather_strided(const Tensor& source, const runtime::Extents& strides) {
  Tensor dense(source.dtype(), source.shape(), here());
  switch (byte_size(source.dtype())) {
    case 1: gather_rows<std::uint8_t>(source, strides, dense); break;
    case 2: gather_rows<std::uint16_t>(source, strides, dense); break;
    case 4: gather_rows<std::uint32_t>(source, strides, dense); break;
    default: gather_rows<std::uint64_t>(source, strides, dense);
  }
  return dense;
}

/// Borrowed elements may change, so only a copy of our own is kept.
Tensor gathered(const detail::ArrayData& data) {
  if (data.tensor.is_borrowed()) return gather_strided(data.tensor, data.strides);
  static Mutex mutex;
  std::unique_lock lock(mutex);
  if (data.gathered) return *data.gathered;
  lock.unlock();
  const auto dense = std::make_shared<const Tensor>(gather_strided(data.tensor, data.strides));
  lock.lock();
  if (!data.gathered) data.gathered = dense;
  return *data.gathered;
}

Tensor interleave(const Tensor& real, const Tensor& imaginary) {
  Tensor numbers(complex_type(real.dtype()), real.shape(), here());
  const Tensor pairs = numbers.as_pairs();
  for (std::int64_t flat = 0; flat < real.size(); ++flat) {
    pairs.set(2 * flat, real.get(flat));
    pairs.set((2 * flat) + 1, imaginary.get(flat));
  }
  return numbers;
}

}  // namespace

ir::Type type_of(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (data.value) return Trace::live_value(data)->type;
  if (!data.parts.empty()) {
    ir::Type type = type_of(data.parts.front());
    if (data.parts.size() == 1) type.dims.pop_back();
    return type.with(complex_type(type.dtype));
  }
  return {data.tensor.dtype(), ir::Dims(data.tensor.shape().begin(), data.tensor.shape().end())};
}

ir::Types types_of(const Leaves& arrays) {
  ir::Types types;
  for (const Array& array : arrays) types.push_back(type_of(array));
  return types;
}

ElementType element_type(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (!data.parts.empty()) return {complex_type(element_type(data.parts.front()).dtype), data.weak};
  return {data.value ? Trace::live_value(data)->dtype() : data.tensor.dtype(), data.weak};
}

ElementType common_type(const Leaves& arrays) {
  ElementType type{DType::boolean};
  for (const Array& array : arrays) type = promote(type, element_type(array));
  return type;
}

Tensor tensor_of(const Array& array, std::string_view used_as) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (data.parts.size() == 1) return tensor_of(data.parts[0], used_as).as_complex();
  if (data.parts.size() == 2)
    return interleave(tensor_of(data.parts[0], used_as), tensor_of(data.parts[1], used_as));
  if (data.resident) return cuda::download(cuda::Session(here()), *data.resident);
  if (!data.value) {
    return data.strides.empty() ? data.tensor : gathered(data);
  }
  const ir::Value* value = Trace::live_value(data);
  if (Trace::current()->is_bound_for_gpu()) {
    reject(ErrorKind::trace,
           "a traced {} was used as {}, but on the GPU it has no value until the whole transform "
           "runs; use aj::cond, aj::while_loop or aj::where for control flow",
           value->type, used_as);
  }
  if (!Trace::current()->is_known(value)) {
    if (used_as == "a NumPy array" || used_as == "a Python float") {
      reject(ErrorKind::trace,
             "a traced {} was used as {}, but inside jit, vmap, a solver's model, a loop body or a "
             "branch it has no value yet, so NumPy and math cannot compute with it; use Adjoin's "
             "functions, such as aj::sin for np.sin and a list or aj::stack for np.array, or call "
             "other code through aj::pure_callback{}",
             value->type, used_as,
             is_integer(value->dtype()) ? "; to index a table, write aj::array(table)(i)" : "");
    }
    reject(
        ErrorKind::trace,
        "a traced {} was used as {}, but inside jit, vmap, a loop body or a branch it has no "
        "value yet; use aj::cond, aj::while_loop or aj::where for control flow, aj::Static for "
        "an argument that must be known, or aj::io_callback to see values as they are computed{}",
        value->type, used_as,
        is_integer(value->dtype()) ? "; to index a table, write aj::array(table)(i)" : "");
  }
  return Trace::current()->evaluate(value);
}

}  // namespace adjoin::trace
