#include "library/numpy/common.h"

#include <algorithm>
#include <numeric>

#include "adjoin/data_types.h"

namespace adjoin::library {

Array validated(X x, X holds, std::string_view message) {
  if (is_complex(x)) return on_parts(x, [&](X part) { return validated(part, holds, message); });
  return x * checked(x.dtype() == DType::boolean ? Array(true) : Array(1), holds, message);
}

Leaves concretely(const Leaves& used, FunctionRef<Leaves()> f) {
  return std::ranges::any_of(used, trace::is_traced) ? f() : concretely_if_possible(used[0], f);
}

std::pair<Array, Array> fused_pair(FunctionRef<std::pair<Array, Array>()> f) {
  const Leaves both = fused_all([&] {
    const auto [first, second] = f();
    return Leaves{first, second};
  });
  return {both[0], both[1]};
}

Array stored_as(X values, X x, std::string_view function) {
  if (trace::category(values.dtype()) > std::max(trace::category(x.dtype()), 1)) {
    reject(ErrorKind::type,
           "{} cannot put {} values into an array of {}; convert one of them with aj::astype",
           function, values.dtype(), x.dtype());
  }
  return convert(values, trace::element_type(x));
}

ElementType inexact_type(const Leaves& operands) {
  const ElementType type = trace::common_type(operands);
  return {is_inexact(type.dtype) ? type.dtype : DType::f64};
}

Array as_positions(X x, std::string_view what) {
  if (x.dtype() == DType::boolean) return astype(x, DType::i64);
  require_integers(x, what);
  return trace::apply(
      false, [&](Trace& trace) { return trace::to_position(trace.builder(), trace.value(x)); });
}

Array in_range(X positions, const Size& size, IndexMode mode, std::string_view message) {
  if (mode == IndexMode::raise)
    return validated(positions, all((positions >= 0) & (positions < size)), message);
  const Array last =
      checked(size - 1, (size > 0) | (positions.size() == 0),
              "an empty axis has no position to wrap or clip to; test the size first");
  return mode == IndexMode::clip ? clip(positions, 0, last) : positions % maximum(last + 1, 1);
}

Array with_leading_axes(Array x, int rank) {
  while (x.ndim() < rank) x = expand_dims(x);
  return x;
}

Array as_axis(X vector, int axis, int rank) {
  std::vector<Size> shape(rank, 1);
  shape[axis] = vector.size();
  return reshape(vector, shape);
}

std::vector<int> axis_list(const Axes& axes, int rank) {
  axis_mask(axes, rank);
  std::vector<int> list(axes.is_all() ? rank : 0);
  std::iota(list.begin(), list.end(), 0);
  for (const int axis : axes.list()) list.push_back(axis < 0 ? axis + rank : axis);
  return list;
}

Selection at_axis(X x, int axis, const Index& index) {
  std::vector<Index> entries(trace::resolve_axis(axis, x.ndim()), slice());
  entries.push_back(index);
  return x.at(std::move(entries));
}

Array leading_power(X x) {
  const DType dtype = x.dtype();
  const FloatInfo limits = finfo(dtype);
  const Array normal =
      clip(where(isnan(x), 1, stop_gradient(x)), limits.smallest_normal, limits.max);
  const auto bits = [&](X number) {
    return library::bitcast(asarray(number, dtype), signed_bits(dtype));
  };
  return convert(library::bitcast(bits(normal) & bits(infinity), dtype), trace::element_type(x));
}

}  // namespace adjoin::library
