#include "library/indexing/index_plan.h"

#include <algorithm>
#include <limits>

#include "ir/expr.h"
#include "library/complex/naming.h"

namespace adjoin::library {
namespace {

using ir::Expr;
using ir::OpCode;
using ir::Value;
using ir::Values;
using Kind = Index::Kind;

/// How many axes the ellipsis, written or implied at the end, stands for.
std::size_t count_unindexed(const ir::Type& type, const std::vector<Index>& indices) {
  const auto ellipses = std::ranges::count(indices, Kind::ellipsis, &Index::kind);
  if (ellipses > 1) reject(ErrorKind::index, "an index has two ellipses; keep one");
  const std::size_t used =
      indices.size() - ellipses - std::ranges::count(indices, Kind::newaxis, &Index::kind);
  if (used > type.rank()) {
    reject(ErrorKind::index, "too many indices for an array of type {}: {}; give at most {}",
           WorkingOnParts::whole(type), used, type.rank());
  }
  return type.rank() - used;
}

bool positions_are_adjacent(const std::vector<Index>& indices) {
  int runs = 0;
  bool in_run = false;
  for (const Index& index : indices) {
    const bool is_position = index.kind() == Kind::positions;
    if (is_position && !in_run) ++runs;
    in_run = is_position;
  }
  return runs <= 1;
}

Expr counted_from_start(Expr index, Value* size) { return select(index < 0, index + size, index); }

}  // namespace

IndexPlan::IndexPlan(Trace& trace, Value* array, const std::vector<Index>& indices, OutOfRange mode)
    : trace_(&trace), array_(array), mode_(mode) {
  const std::size_t unindexed = count_unindexed(array->type, indices);
  std::optional<std::size_t> first_position_axis;
  for (const Index& index : indices) {
    switch (index.kind()) {
      case Kind::positions:
        if (!first_position_axis) first_position_axis = dims_.size();
        add_positions(index.positions());
        break;
      case Kind::slice: add_slice(index.slice()); break;
      case Kind::window: add_window(index.window()); break;
      case Kind::newaxis: dims_.emplace_back(1); break;
      case Kind::ellipsis:
        for (std::size_t k = 0; k < unindexed; ++k) add_slice({});
        break;
    }
  }
  while (axes_.size() < array->type.rank()) add_slice({});
  place_position_axes(positions_are_adjacent(indices) ? first_position_axis.value_or(0) : 0);
  find_rows();
}

void IndexPlan::add_positions(const Array& positions) {
  const ir::Type type = trace::type_of(positions);
  if (!is_integer(type.dtype)) {
    reject(ErrorKind::type,
           "an index must be an integer, not {}; divide with aj::floor_divide, or convert with "
           "aj::astype",
           type);
  }
  Value* value = trace::to_position(builder(), trace_->value(positions));
  if (mode_ == OutOfRange::clamp) {
    Value* size = size_of(axes_.size());
    const Expr position = counted_from_start({builder(), value}, size);
    value = position.apply(OpCode::min, (position.wrap(size) - 1).value()).apply(OpCode::max, 0);
  }
  position_dims_ = trace::broadcast_dims(position_dims_, type.dims, "the index arrays");
  if (type.is_scalar() && mode_ != OutOfRange::drop) {
    const ir::Dim size = array_->type.dims[axes_.size()];
    // If this code is sure to run, report a constant index that is out of range now.
    if (value->is_constant() && size.is_constant() && !trace_->is_conditional()) {
      const std::int64_t position = value->scalar.as_int();
      if (position < -size.constant() || position >= size.constant()) {
        reject(ErrorKind::index,
               "index {} is out of range for axis {} of {}; keep it within the size, or read with "
               "x.at(i).get(fill)",
               position, axes_.size(), WorkingOnParts::whole(array_->type));
      }
    }
    value = builder().emit(OpCode::check_index, {value, builder().size(size)});
  }
  axes_.push_back({.positions = value});
}

void IndexPlan::add_slice(const Slice& slice) {
  if (slice.step == 0) {
    reject(ErrorKind::value, "the step of a slice is zero; use a positive or negative one");
  }
  const ir::Dim size = array_->type.dims[axes_.size()];
  const Expr count(builder(), builder().size(size));
  // No axis is this long, and the clamped step can be negated without overflow.
  constexpr std::int64_t longest_step = std::numeric_limits<std::int64_t>::max() / 2;
  const std::int64_t step = std::clamp(slice.step, -longest_step, longest_step);
  const bool is_forward = step > 0;
  const Expr lowest = count.like(is_forward ? 0 : -1);
  const Expr highest = is_forward ? count : count - 1;
  const auto bound = [&](const std::optional<Size>& given, Expr otherwise) {
    if (!given) return otherwise;
    const Expr position = counted_from_start(count.wrap(trace_->value(*given)), count);
    return position.apply(OpCode::max, lowest.value()).apply(OpCode::min, highest.value());
  };
  const Expr start = bound(slice.start, is_forward ? lowest : highest);
  const Expr stop = bound(slice.stop, is_forward ? highest : lowest);

  ir::Dim length = size;
  if (slice.start || slice.stop || std::abs(step) != 1) {
    const Expr span = (is_forward ? stop - start : start - stop).apply(OpCode::max, 0);
    length = (std::abs(step) == 1 ? span : ((span - 1) / std::abs(step)) + 1).value();
  }
  const bool is_whole = step == 1 && length == size && start.value() == builder().integer(0);
  add_range({.start = start, .step = step, .is_whole = is_whole}, length);
}

void IndexPlan::add_window(const Window& window) {
  const ir::Dim length = trace_->dim(window.length);
  Expr start(builder(), trace_->value(window.start));
  if (mode_ == OutOfRange::clamp) {
    const Expr last = start.wrap(size_of(axes_.size())) - builder().size(length);
    start = start.apply(OpCode::min, last.value()).apply(OpCode::max, 0);
  }
  Value* first = start;
  if (mode_ != OutOfRange::drop) {
    const Expr size = start.wrap(size_of(axes_.size()));
    Value* count = builder().size(length);
    first =
        trace::require(builder(), start, (start.like(0) <= start) & (start <= size - count),
                       {ErrorKind::index,
                        "a window of {} elements from {} does not lie within an axis of size {}; "
                        "move it, or read with x.at(window).get(fill)",
                        {count, start, size}});
  }
  add_range({.start = first, .is_window = true}, length);
}

void IndexPlan::add_range(SourceAxis axis, ir::Dim length) {
  axis.selection_axis = dims_.size();
  axes_.push_back(axis);
  dims_.push_back(length);
}

void IndexPlan::place_position_axes(std::size_t first) {
  first_position_axis_ = first;
  dims_.insert(dims_.begin() + static_cast<std::ptrdiff_t>(first), position_dims_.begin(),
               position_dims_.end());
  for (SourceAxis& axis : axes_) {
    if (axis.selection_axis >= first) axis.selection_axis += position_dims_.size();
    if (axis.positions && !axis.positions->type.is_scalar()) {
      axis.positions =
          trace::broadcast(builder(), axis.positions, position_dims_, "the index arrays");
    }
  }
}

void IndexPlan::find_rows() {
  for (; row_rank_ < axes_.size(); ++row_rank_) {
    const SourceAxis& axis = axes_[axes_.size() - 1 - row_rank_];
    if (!axis.is_whole || axis.selection_axis + 1 + row_rank_ != dims_.size()) break;
  }
}

ir::Dims IndexPlan::outer_dims() const {
  return {dims_.begin(), dims_.end() - static_cast<std::ptrdiff_t>(row_rank_)};
}

ir::Dims IndexPlan::row_dims() const {
  return {dims_.end() - static_cast<std::ptrdiff_t>(row_rank_), dims_.end()};
}

Value* IndexPlan::as_view() const {
  if (!position_dims_.empty()) return nullptr;
  Values leading;
  while (leading.size() < axes_.size() && axes_[leading.size()].positions) {
    leading.push_back(axes_[leading.size()].positions);
  }
  trace::View view(builder(), leading.empty() ? array_ : builder().index(array_, leading));
  const std::span<const SourceAxis> rest = std::span(axes_).subspan(leading.size());
  std::size_t next = 0;
  for (std::size_t k = 0; k < rest.size(); ++k) {
    view.start_at(k, rest[k].positions ? rest[k].positions : rest[k].start);
    if (rest[k].positions) continue;
    for (; next < rest[k].selection_axis; ++next) view.add_repeating_axis(1);
    view.add_axis(k, dims_[next++], rest[k].step);
  }
  for (; next < dims_.size(); ++next) view.add_repeating_axis(1);
  return view.emit();
}

Value* IndexPlan::unchecked_index(std::size_t axis, const Values& outer) const {
  const SourceAxis& source = axes_[axis];
  if (!source.positions) {
    return (Expr(builder(), outer[source.selection_axis]) * source.step) + source.start;
  }
  if (source.positions->type.is_scalar()) return source.positions;
  const auto first = outer.begin() + static_cast<std::ptrdiff_t>(first_position_axis_);
  return builder().index(source.positions, {first, first + std::ssize(position_dims_)});
}

Values IndexPlan::source(const Values& outer) const {
  Values indices;
  for (std::size_t axis = 0; axis + row_rank_ < axes_.size(); ++axis) {
    const Value* positions = axes_[axis].positions;
    const bool is_checked =
        !positions || (positions->type.is_scalar() && mode_ != OutOfRange::drop);
    Value* index = unchecked_index(axis, outer);
    indices.push_back(is_checked ? index
                                 : builder().emit(OpCode::check_index, {index, size_of(axis)}));
  }
  return indices;
}

Value* IndexPlan::in_range(const Values& outer) const {
  Expr holds(builder(), builder().constant(ir::Scalar::from_bool(true)));
  for (std::size_t axis = 0; axis + row_rank_ < axes_.size(); ++axis) {
    if (!axes_[axis].positions && !axes_[axis].is_window) continue;
    const Expr index = holds.wrap(unchecked_index(axis, outer));
    const Expr size = holds.wrap(size_of(axis));
    const Expr lowest = axes_[axis].is_window ? size.like(0) : -size;
    holds = holds & (lowest <= index) & (index < size);
  }
  return holds;
}

}  // namespace adjoin::library
