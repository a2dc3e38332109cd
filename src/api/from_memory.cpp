// Arrays that copy or borrow the user's memory.
#include <cstring>

#include "adjoin/creation.h"
#include "array/array_data.h"
#include "trace/shapes.h"

namespace adjoin {
namespace {

using runtime::Tensor;
using trace::reject;

void require_count(const Shape& shape, std::size_t count) {
  const runtime::Extents extents = shape.values();
  const std::int64_t needed = runtime::element_count(extents, trace::here());
  if (std::cmp_equal(needed, count)) return;
  reject(ErrorKind::shape, "the shape {} has {} elements, but {} were given; make the two agree",
         trace::describe({extents.begin(), extents.end()}), needed, count);
}

}  // namespace

Array detail::copy_elements(DType dtype, const void* data, std::size_t count, const Shape& shape,
                            Location where) {
  note(where);
  require_count(shape, count);
  const Tensor tensor(dtype, shape.values(), trace::here());
  if (count > 0) std::memcpy(tensor.data(), data, tensor.bytes());
  return trace::concrete(tensor);
}

Array detail::borrow_elements(DType dtype, const void* data, std::optional<std::size_t> count,
                              const Shape& shape, const std::vector<std::int64_t>& strides,
                              Location where) {
  note(where);
  if (count) require_count(shape, *count);
  if (!strides.empty() && strides.size() != shape.size()) {
    reject(ErrorKind::shape, "view has {} strides for {} axes; give one for each axis, or none",
           strides.size(), shape.size());
  }
  const runtime::Extents extents = shape.values();
  if (runtime::element_count(extents, trace::here()) == 0) {
    return trace::concrete(Tensor(dtype, extents));
  }
  if (!data) reject(ErrorKind::value, "view was given a null pointer; pass the elements' address");
  if (is_complex(dtype)) {
    std::vector<std::int64_t> doubled = strides;
    for (std::int64_t& stride : doubled) stride *= 2;
    if (!doubled.empty()) doubled.push_back(1);
    const Tensor pairs = Tensor::borrow(dtype, extents, data).as_pairs();
    return trace::from_interleaved(
        borrow_elements(pairs.dtype(), data, std::nullopt, pairs.shape(), doubled, where));
  }
  ArrayData view{.tensor = Tensor::borrow(dtype, extents, data)};
  if (!runtime::is_row_major(extents, strides)) view.strides = strides;
  return ArrayAccess::make(std::move(view));
}

}  // namespace adjoin
