#include "onnx/ops/table.h"

#include <limits>
#include <numeric>

#include "adjoin/control.h"
#include "adjoin/data_types.h"

namespace adjoin::onnx {
namespace {

std::map<std::string_view, Op> make_table() {
  std::map<std::string_view, Op> table;
  for (const auto family :
       {control_ops, creation_ops, elementwise_ops, indexing_ops, layer_ops, layout_ops,
        pooling_ops, product_ops, recurrent_ops, reduction_ops, sampling_ops}) {
    for (const Op& op : family())
      invariant(table.emplace(op.name, op).second, "an op has two rows");
  }
  return table;
}

struct Apply {
  const Call& call;

  Values operator()(Array (*unary)(const Operand&)) const { return {unary(call[0])}; }
  Values operator()(Array (*binary)(const Operand&, const Operand&)) const {
    Array result = call[0];
    for (const Array& next : call.tensors(1)) result = binary(result, next);
    return {result};
  }
  Values operator()(Array (*one)(const Call&)) const { return {one(call)}; }
  Values operator()(Values (*many)(const Call&)) const { return many(call); }
};

}  // namespace

const Op* find_op(std::string_view name) {
  static const std::map<std::string_view, Op> table = make_table();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

bool is_differentiable_body(std::string_view name) {
  return name != "DynamicQuantizeLinear" && !name.ends_with("Window");
}

Values compute(const Call& call) {
  Values results = std::visit(Apply{call}, call.node().op->rule);
  // ONNX has no weak types.
  for (Value& result : results) {
    if (result.tensor) result.tensor = asarray(*result.tensor);
  }
  return results;
}

Sizes sizes_of(const Array& x) {
  const Shape shape = x.shape();
  return {shape.begin(), shape.end()};
}

Size count_of(const Array& x, int first, int end) {
  Size count = 1;
  for (int axis = first; axis < end; ++axis) count = x.shape(axis) * count;
  return count;
}

Array along(const Array& x, int axis, const Index& index) {
  std::vector<Index> indices(resolve_axis(axis, x.ndim()), slice());
  indices.push_back(index);
  return x.at(std::move(indices)).get();
}

Array aligned(const Array& vector, int axis, int rank) {
  require_rank(vector, 0, 1, "a parameter for each position along an axis");
  if (vector.ndim() == 0) return vector;
  Array result = vector;
  for (int later = resolve_axis(axis, rank) + 1; later < rank; ++later)
    result = expand_dims(result, -1);
  return result;
}

Array count_up(const Size& count) {
  return asarray(tabulate(count, [](const Array& i) { return i; }));
}

Array positions_along(const Array& x, int axis) {
  return aligned(count_up(x.shape(axis)), axis, x.ndim());
}

std::vector<int> axes_from(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Array widened(const Array& x) { return is_half(x.dtype()) ? astype(x, DType::f32) : x; }

Array lowest(DType dtype) {
  if (is_float(dtype)) return asarray(-std::numeric_limits<double>::infinity(), dtype);
  return asarray(dtype == DType::boolean ? 0 : iinfo(dtype).min, dtype);
}

Array divided(const Array& a, const Array& b) {
  if (is_float(a.dtype())) return a / b;
  Array rounded_down = floor_divide(a, b);
  if (is_unsigned_integer(a.dtype())) return rounded_down;
  return where((rounded_down < 0) & (a % b != 0), rounded_down + 1, rounded_down);
}

}  // namespace adjoin::onnx
