#include "adjoin/creation.h"

#include <algorithm>
#include <cstring>

#include "adjoin/control.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/compose.h"

namespace adjoin {
namespace {

using library::iota;
using library::reject;
using runtime::Tensor;

}  // namespace

Array detail::stack_rows(const std::vector<Array>& rows, Location where) {
  note(where);
  if (rows.empty()) reject(ErrorKind::shape, "array was given no rows; use aj::zeros({{0, n}})");
  const Tensor first = trace::tensor_of(rows.front());
  const Tensor matrix(first.dtype(), {std::ssize(rows), first.size()}, trace::here());
  std::byte* destination = matrix.data();
  for (const Array& row : rows) {
    const Tensor elements = trace::tensor_of(row);
    if (elements.size() != first.size()) {
      reject(ErrorKind::shape, "array was given rows of lengths {} and {}; make them equal",
             first.size(), elements.size());
    }
    destination = std::copy_n(elements.data(), elements.bytes(), destination);
  }
  return trace::concrete(matrix);
}

Array detail::convert(const Array& x, std::optional<DType> dtype, Location where) {
  note(where);
  // Literal data stays concrete within a trace, too.
  const trace::Trace::Suspension suspension;
  return dtype ? astype(x, *dtype) : x;
}

Array asarray(const Operand& x, std::optional<DType> dtype) {
  return library::convert(x, {dtype.value_or(x.dtype())});
}

Array full(const Shape& shape, const Operand& value, std::optional<DType> dtype) {
  return broadcast_to(asarray(value, dtype), shape);
}

Array zeros(const Shape& shape, DType dtype, Location where) {
  return full(shape, Operand(0, where), dtype);
}

Array ones(const Shape& shape, DType dtype, Location where) {
  return full(shape, Operand(1, where), dtype);
}

Array full_like(const Operand& x, const Operand& value, std::optional<DType> dtype) {
  const trace::ElementType type = dtype ? trace::ElementType{*dtype} : trace::element_type(x);
  return trace::Trace::apply([&](trace::Trace& trace) {
    trace.device_choice().note(x);
    return detail::Leaves{broadcast_to(library::convert(value, type), x.shape())};
  })[0];
}

Array zeros_like(const Operand& x, std::optional<DType> dtype) { return full_like(x, 0, dtype); }

Array ones_like(const Operand& x, std::optional<DType> dtype) { return full_like(x, 1, dtype); }

Array arange(const Operand& stop, std::optional<DType> dtype) { return arange(0, stop, 1, dtype); }

Array arange(const Operand& start, const Operand& stop, const Operand& step,
             std::optional<DType> dtype) {
  for (const Array& bound : {start, stop, step}) library::require_scalar(bound, "arange");
  if (const auto constant = trace::constant_scalar(step); constant && constant->as_double() == 0) {
    reject(ErrorKind::value, "the step of arange is zero; use a positive or negative one");
  }
  const DType common = trace::common_type({start, stop, step}).dtype;
  const DType wide = is_float(common) ? DType::f64 : DType::i64;
  const Array first = astype(start, wide);
  const Array stride = astype(step, wide);
  const Array span = astype(stop, wide) - first;
  const Array steps = is_float(wide) ? ceil(span / stride) : -floor_divide(-span, stride);
  const Array count = maximum(astype(steps, DType::i64), 0);
  return astype(first + (iota(count) * stride), dtype.value_or(common));
}

Array linspace(const Operand& start, const Operand& stop, const Size& count,
               std::optional<DType> dtype) {
  for (const Array& bound : {start, stop}) library::require_scalar(bound, "linspace");
  if (trace::any_complex({start, stop})) {
    const Array points = library::on_parts({start, stop}, [&](const detail::Leaves& ends) {
      return linspace(ends[0], ends[1], count);
    });
    return astype(points, dtype.value_or(points.dtype()));
  }
  const DType common = trace::promote_to_float(trace::common_type({start, stop})).dtype;
  const Array first = astype(start, DType::f64);
  const Array last = astype(stop, DType::f64);
  const Array intervals = maximum(count - 1, 1);
  const Array step = (last - first) / intervals;
  const Array i = iota(count);
  const Array points = where(i == intervals, last, first + (i * step));
  return astype(dtype && is_integer(*dtype) ? floor(points) : points, dtype.value_or(common));
}

Array eye(const Size& size, DType dtype, Location where) { return eye(size, size, dtype, where); }

Array eye(const Size& rows, const Size& columns, DType dtype, Location where) {
  return eye(rows, columns, 0, dtype, where);
}

Array eye(const Size& rows, const Size& columns, std::int64_t offset, DType dtype, Location where) {
  const auto element = [&](const Array& i, const Array& j) {
    return astype(j - i == offset, dtype);
  };
  return tabulate(rows, columns, element, where);
}

std::vector<Array> meshgrid(const std::vector<Array>& vectors, GridIndexing indexing,
                            Location where) {
  detail::note(where);
  std::vector<Array> grids;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    library::require_rank(vectors[k], 1, "meshgrid");
    const bool is_swapped = indexing == GridIndexing::xy && k < 2 && vectors.size() > 1;
    std::vector<Size> shape(vectors.size(), 1);
    shape[is_swapped ? 1 - k : k] = vectors[k].size();
    grids.push_back(reshape(vectors[k], shape));
  }
  return broadcast_arrays(grids);
}

}  // namespace adjoin
