#include "trace/eager/views.h"

#include <algorithm>

#include "ir/flat_map.h"

namespace adjoin::trace {
namespace {

using ir::Op;
using ir::OpCode;
using ir::Value;
using runtime::Extents;

constexpr std::int64_t most_copied_bytes = 256;
constexpr std::int64_t least_spared_bytes = 4096;

Extents shape_of(const Value* value) {
  Extents shape;
  for (const ir::Dim& dim : value->type.dims) shape.push_back(dim.constant());
  return shape;
}

/// Adds the constant positions among an op's operands to the offset.
bool advance(Layout& layout, const Op& op) {
  for (std::size_t k = 1; k < op.operands.size(); ++k) {
    if (!op.operands[k]->is_constant()) return false;
    layout.offset += op.operands[k]->scalar.as_int() * layout.strides[k - 1];
  }
  return true;
}

/// An axis can be split in any layout, and axes can be joined if they are evenly spaced together.
std::optional<Extents> strides_after_reshape(const Layout& from, const Extents& shape) {
  if (runtime::is_row_major(from.shape, from.strides)) return runtime::dense_strides(shape);
  Extents strides(shape.size());
  std::size_t axis = from.shape.size();
  // What is left of the old axes that have been joined so far.
  std::int64_t length = 1;
  std::int64_t stride = 0;
  for (std::size_t k = shape.size(); k-- > 0;) {
    if (shape[k] == 0) return std::nullopt;
    while (length % shape[k] != 0) {
      if (from.shape[--axis] == 1) continue;
      if (length == 1) stride = from.strides[axis];
      if (from.strides[axis] != stride * length) return std::nullopt;
      length *= from.shape[axis];
    }
    strides[k] = shape[k] == 1 ? 0 : stride;
    stride *= shape[k];
    length /= shape[k];
  }
  return strides;
}

std::optional<Layout> layout_after(const Op& op, Layout layout) {
  if (!op.result()->type.is_array() || !op.result()->type.constant_size() || !advance(layout, op))
    return std::nullopt;
  Layout result{layout.offset, shape_of(op.result())};
  if (op.code == OpCode::index) {
    result.strides.assign(layout.strides.end() - std::ssize(result.shape), layout.strides.end());
  } else if (op.code == OpCode::view) {
    const auto& view = op.as<ir::ViewAttributes>();
    for (std::size_t k = 0; k < view.axes.size(); ++k) {
      const bool stays = view.axes[k] == ir::ViewAttributes::repeated || result.shape[k] <= 1;
      result.strides.push_back(stays ? 0 : layout.strides[view.axes[k]] * view.steps[k]);
    }
  } else if (std::optional<Extents> strides = strides_after_reshape(layout, result.shape)) {
    result.strides = *std::move(strides);
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace

std::optional<std::vector<ViewOf>> views_in(const ir::Function& function) {
  const auto takes_a_view = [](const Op* op) {
    return op->code == OpCode::view || op->code == OpCode::index || op->code == OpCode::reshape;
  };
  if (!std::ranges::all_of(function.body()->ops, takes_a_view)) return std::nullopt;
  ir::FlatMap<const Value*, ViewOf> views;
  const auto view_for = [&](const Value* value) -> std::optional<ViewOf> {
    if (value->op) return views.at(value);
    if (!value->type.is_array() || !value->type.constant_size()) return std::nullopt;
    return ViewOf{value, {0, shape_of(value), runtime::dense_strides(shape_of(value))}};
  };
  for (const Op* op : function.body()->ops) {
    const std::optional<ViewOf> from = view_for(op->operands[0]);
    const std::optional<Layout> layout = from ? layout_after(*op, from->layout) : std::nullopt;
    if (!layout) return std::nullopt;
    views[op->result()] = {from->source, *layout};
  }
  std::vector<ViewOf> results;
  for (const Value* result : function.results()) {
    const std::optional<ViewOf> view = view_for(result);
    if (!view) return std::nullopt;
    results.push_back(*view);
  }
  return results;
}

Array view_of(const runtime::Tensor& source, Layout&& layout, bool weak) {
  if (layout.shape.empty()) return concrete(runtime::Tensor(source.get(layout.offset)), weak);
  if (std::ranges::count(layout.shape, 0) > 0)
    return concrete(runtime::Tensor(source.dtype(), std::move(layout.shape)), weak);
  const bool is_dense = runtime::is_row_major(layout.shape, layout.strides);
  runtime::Tensor elements = source.shifted(layout.offset, std::move(layout.shape), here());
  if (!is_dense)
    return detail::ArrayAccess::make(std::move(elements), std::move(layout.strides), weak);
  const bool is_copied =
      elements.bytes() <= most_copied_bytes && source.bytes() >= least_spared_bytes;
  return concrete(is_copied ? elements.copy() : std::move(elements), weak);
}

}  // namespace adjoin::trace
