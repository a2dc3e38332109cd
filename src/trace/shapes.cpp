#include "trace/shapes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "array/location.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::trace {
namespace {

using ir::Dim;
using ir::Dims;
using ir::OpCode;
using ir::Value;

bool may_be_equal(Dim a, Dim b) { return a == b || !a.is_constant() || !b.is_constant(); }

/// A zero that depends on a check that the two sizes are equal. A view that starts at it cannot be
/// read before the check.
Value* checked_start(ir::Builder& builder, Dim actual, Dim expected, std::string_view what) {
  if (actual == expected) return builder.integer(0);
  const ir::Values sizes = {builder.size(actual), builder.size(expected)};
  const std::string text = fmt::format(
      "{}: the sizes {{}} and {{}} must be equal; a size computed at run time does not broadcast",
      what);
  return require(builder, builder.integer(0), builder.emit(OpCode::eq, sizes),
                 {ErrorKind::shape, text, sizes});
}

[[noreturn]] void reject_broadcast(const Dims& from, const Dims& to, std::string_view what) {
  reject(ErrorKind::shape,
         "{}: the shape {} does not broadcast to {}; counted from the last axis, each of its sizes "
         "must be the same or 1",
         what, describe(from), describe(to));
}

/// Copies the arithmetic that computes the scalar `value` out of `region`, unless it depends on
/// something else in there. Its checks are not copied, since the region may not run.
bool copy_out(ir::Cloner& copies, const ir::Block& region, Value* value) {
  if (copies(value)->block != &region) return true;
  const ir::Op* op = value->op;
  if (!op) return false;
  if (op->code == OpCode::require) {
    if (!copy_out(copies, region, op->operands[0])) return false;
    copies.bind(value, copies(op->operands[0]));
    return true;
  }
  if (!ir::info(*op).has(ir::elementwise) || (ir::traits_of(*op) & ir::may_fail) != 0) return false;
  for (Value* operand : op->operands) {
    if (!copy_out(copies, region, operand)) return false;
  }
  copies.copy_op(*op);
  return true;
}

}  // namespace

std::string describe(const Dims& dims) {
  std::vector<std::string> sizes;
  for (const Dim& dim : dims) {
    sizes.push_back(dim.is_constant() ? std::to_string(dim.constant()) : "?");
  }
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::size_t resolve_axis(int axis, std::size_t rank) {
  const auto count = static_cast<int>(rank);
  if (count == 0) {
    reject(ErrorKind::index, "axis {} is out of range for a scalar; add one with aj::expand_dims",
           axis);
  }
  if (axis < -count || axis >= count) {
    reject(ErrorKind::index, "axis {} is out of range for rank {}; use one from {} to {}", axis,
           count, -count, count - 1);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Value* to_position(ir::Builder& builder, Value* integers) {
  if (integers->dtype() == DType::u64) {
    Value* limit = builder.constant(ir::Scalar::highest(DType::i64).cast(DType::u64));
    integers = builder.emit(OpCode::min, {integers, limit});
  }
  return builder.cast(integers, DType::i64);
}

Value* require(ir::Builder& builder, Value* x, Value* holds, const Failure& failure) {
  return builder.emit(
      OpCode::require, ir::concat({x, holds}, failure.details),
      ir::RequireAttributes{.message = std::string(failure.text), .error = failure.kind});
}

View::View(ir::Builder& builder, Value* source)
    : builder_(&builder), source_(source), starts_(source->type.rank(), builder.integer(0)) {}

void View::add_axis(std::size_t source_axis, Dim size, std::int64_t step) {
  dims_.push_back(size);
  attributes_.add_axis(static_cast<std::int64_t>(source_axis), step);
}

void View::add_repeating_axis(Dim size) {
  dims_.push_back(size);
  attributes_.add_axis(ir::ViewAttributes::repeated, 0);
}

bool View::is_identity() const {
  return dims_ == source_->type.dims &&
         attributes_ == ir::ViewAttributes::keeping_axes(dims_.size()) &&
         starts_ == ir::Values(starts_.size(), builder_->integer(0));
}

Value* View::emit() const {
  if (is_identity()) return source_;
  if (dims_.empty()) return builder_->index(source_, starts_);
  return builder_->emit(OpCode::view, ir::concat({source_}, starts_), attributes_,
                        {{source_->dtype(), dims_}});
}

bool may_be_equal(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return may_be_equal(x, y); });
}

Value* conform(ir::Builder& builder, Value* x, const Dims& dims, std::string_view what) {
  if (x->type.dims == dims) return x;
  invariant(may_be_equal(x->type.dims, dims), "conforming shapes that are known to differ");
  View view(builder, x);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    view.start_at(axis, checked_start(builder, x->type.dims[axis], dims[axis], what));
    view.add_axis(axis, dims[axis]);
  }
  return view.emit();
}

Dims broadcast_dims(const Dims& a, const Dims& b, std::string_view what) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& size = result[result.size() - shorter.size() + axis];
    const Dim other = shorter[axis];
    if (other == Dim(1)) continue;
    if (size != Dim(1) && !may_be_equal(size, other)) {
      reject(ErrorKind::shape,
             "{}: the shapes {} and {} do not broadcast; counted from the last axis, sizes must be "
             "equal or 1, so reshape one or add an axis with aj::newaxis",
             what, describe(a), describe(b));
    }
    if (size == Dim(1) || other.is_constant()) size = other;
  }
  return result;
}

Value* broadcast(ir::Builder& builder, Value* x, const Dims& dims, std::string_view what) {
  const Dims& own = x->type.dims;
  if (own == dims) return x;
  if (own.size() > dims.size()) reject_broadcast(own, dims, what);
  const std::size_t added = dims.size() - own.size();
  View view(builder, x);
  for (std::size_t axis = 0; axis < added; ++axis) view.add_repeating_axis(dims[axis]);
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    const Dim size = dims[added + axis];
    if (own[axis] == Dim(1)) {
      view.add_repeating_axis(size);
      continue;
    }
    if (!may_be_equal(own[axis], size)) reject_broadcast(own, dims, what);
    view.start_at(axis, checked_start(builder, own[axis], size, what));
    view.add_axis(axis, size);
  }
  return view.emit();
}

Value* permute(ir::Builder& builder, Value* x, const std::vector<std::size_t>& axes) {
  View view(builder, x);
  for (const std::size_t axis : axes) view.add_axis(axis, x->type.dims[axis]);
  return view.emit();
}

Value* move_axis(ir::Builder& builder, Value* x, std::size_t from, std::size_t to) {
  std::vector<std::size_t> axes(x->type.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::erase(axes, from);
  axes.insert(axes.begin() + static_cast<std::ptrdiff_t>(to), from);
  return permute(builder, x, axes);
}

Dim product(ir::Builder& builder, const Dims& dims) {
  ir::Type constant_part;
  Value* rest = nullptr;
  for (const Dim& dim : dims) {
    if (dim.is_constant()) {
      constant_part.dims.push_back(dim);
    } else {
      rest = rest ? builder.emit(OpCode::mul, {rest, dim.value()}) : dim.value();
    }
  }
  const std::int64_t factor = constant_part.constant_size().value_or(1);
  if (!rest || factor == 0) return factor;
  return factor == 1 ? rest : builder.emit(OpCode::mul, {rest, builder.integer(factor)});
}

Value* reshape_unchecked(ir::Builder& builder, Value* x, const Dims& dims) {
  if (x->type.dims == dims) return x;
  if (dims.empty()) return View(builder, x).emit();
  if (x->type.dims.empty()) return broadcast(builder, x, dims, "reshape");
  return builder.emit(OpCode::reshape, {x}, {}, {{x->dtype(), dims}});
}

void hoist_sizes(ir::Builder& builder, ir::Block& region, std::size_t k, std::string_view what) {
  Value*& yielded = region.yields[k];
  Dims dims = yielded->type.dims;
  ir::Cloner copies(builder);
  for (Dim& dim : dims) {
    if (dim.is_constant() || dim.value()->block != &region) continue;
    if (!copy_out(copies, region, dim.value())) {
      reject(ErrorKind::shape,
             "{} gives {}, with a size that it computes itself; compute the size outside, or "
             "reduce or pad the array before returning it",
             what, yielded->type);
    }
    dim = builder.emit(OpCode::max, {copies(dim.value()), builder.integer(0)});
  }
  const ir::Builder::Scope scope(builder, &region);
  yielded = conform(builder, yielded, dims, what);
}

}  // namespace adjoin::trace
