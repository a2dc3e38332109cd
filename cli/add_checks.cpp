#include "add_checks.h"

#include <algorithm>

#include "check_tapes.h"
#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "trace/shapes.h"

namespace adjoin::cli {
namespace {

using namespace ir;

/// Sizes and positions are compared as floats, which cannot wrap round, and are exact for any array
/// that fits in memory.
Expr real(Builder& builder, Value* integer) { return Expr(builder, integer).cast(DType::f64); }

Expr length(Builder& builder, Dim dim) {
  return real(builder, builder.size(dim)).apply(OpCode::max, 0);
}

void check_indices(Builder& builder, Op& op, std::size_t first) {
  for (std::size_t k = first; k < op.operands.size(); ++k) {
    const Expr index(builder, op.operands[k]);
    Value* size = builder.size(op.operands[0]->type.dims[k - first]);
    op.operands[k] =
        trace::require(builder, index, (index.like(0) <= index) & (index < size),
                       {ErrorKind::index,
                        "index {} is out of range for size {}; keep it from 0 up to that",
                        {index, size}});
  }
}

void check_view(Builder& builder, Op& op) {
  const auto& view = op.as<ViewAttributes>();
  const Dims& source = op.operands[0]->type.dims;
  const Dims& result = op.result()->type.dims;
  Expr is_empty(builder, builder.constant(Scalar::from_bool(false)));
  for (const Dim& dim : result) is_empty = is_empty | equal(length(builder, dim), 0);
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    Value*& start = op.operands[1 + axis];
    Expr lowest = real(builder, start);
    Expr highest = lowest;
    for (std::size_t k = 0; k < result.size(); ++k) {
      if (std::cmp_not_equal(view.axes[k], axis)) continue;
      const auto step = static_cast<double>(view.steps[k]);
      Expr& end = step < 0 ? lowest : highest;
      end = end + ((length(builder, result[k]) - 1) * step);
    }
    const Expr is_within = (lowest.like(0) <= lowest) & (highest < length(builder, source[axis]));
    start = trace::require(builder, start, is_empty | is_within,
                           {ErrorKind::index,
                            "a view from {} runs outside an axis of size {}; shorten or move it",
                            {start, builder.size(source[axis])}});
  }
}

/// Makes a check precede an op that has no scalar operand to attach it to. The op's first operand
/// is replaced by a view whose start depends on the check.
void require_before(Builder& builder, Op& op, Value* holds, std::string_view message) {
  Value*& source = op.operands[0];
  if (holds == builder.constant(Scalar::from_bool(true))) return;
  Value* start = trace::require(builder, builder.integer(0), holds, {ErrorKind::shape, message});
  if (source->type.is_scalar()) source = builder.emit(OpCode::stack, {source});
  trace::View view(builder, source);
  view.start_at(0, start);
  for (std::size_t axis = 0; axis < source->type.rank(); ++axis)
    view.add_axis(axis, source->type.dims[axis]);
  source = view.emit();
}

void check_reshape(Builder& builder, Op& op) {
  const auto count = [&](const Type& type) {
    Expr product(builder, builder.constant(DType::f64, 1));
    for (const Dim& dim : type.dims) product = product * length(builder, dim);
    return product;
  };
  require_before(builder, op, equal(count(op.operands[0]->type), count(op.result()->type)),
                 "reshape would change the number of elements; check its sizes");
}

void check_convolution(Builder& builder, Op& op) {
  const auto& convolution = op.as<ConvolutionAttributes>();
  const auto [input, weight, output] =
      convolution.arrange(op.result()->type, op.operands[0]->type, op.operands[1]->type);
  for (std::size_t axis = 0; axis < convolution.axes.size(); ++axis) {
    const auto [stride, dilation, padding] = convolution.axes[axis];
    const Expr extent = ((length(builder, weight.dims[axis + 2]) - 1) * dilation) + 1;
    const Expr last_start = length(builder, input.dims[axis + 1]) + padding - extent;
    require_before(builder, op, last_start < length(builder, output.dims[axis + 1]) * stride,
                   "convolve has fewer windows than fit in its input; check its sizes");
  }
}

bool is_planned(const Op& op) {
  const auto* branch = op.find<BranchAttributes>();
  return is_independent(op) || lanes_of(op) != 0 || is_threaded(op) ||
         is_derivative_only(op.attributes) || (branch && branch->lane_by_lane);
}

/// Only the ops named here are known to be safe, so that a new one is refused until it is added.
bool make_safe(Builder& builder, Op& op) {
  if (is_planned(op)) return false;
  switch (op.code) {
    case OpCode::index: check_indices(builder, op, 1); return true;
    case OpCode::update:
    case OpCode::acc_add: check_indices(builder, op, 2); return true;
    case OpCode::view: check_view(builder, op); return true;
    case OpCode::reshape: check_reshape(builder, op); return true;
    case OpCode::convolve: check_convolution(builder, op); return true;
    case OpCode::require:
      // IR text could claim that a check always holds, so do not trust it.
      op.as<RequireAttributes>().always_holds = false;
      return true;
    case OpCode::check_index:
    case OpCode::reduce:
    case OpCode::dot:
    case OpCode::normalise:
    case OpCode::routine:
    case OpCode::stack:
    case OpCode::acc_open:
    case OpCode::acc_close:
    case OpCode::tape_open:
    case OpCode::tape_write:
    case OpCode::tape_close:
    case OpCode::for_loop:
    case OpCode::while_loop:
    case OpCode::branch:
    case OpCode::call:
    case OpCode::partial_apply:
    case OpCode::apply: return true;
    default: return info(op).has(elementwise);
  }
}

}  // namespace

void add_checks(Module& module) {
  for (Function& function : module.functions()) {
    std::vector<Op*> ops;
    walk(*function.body(), [&](Op& op) { ops.push_back(&op); });
    for (Op* op : ops) {
      Builder builder(function, op->where);
      const Builder::Scope scope(builder, op->block, op);
      if (make_safe(builder, *op)) continue;
      fail(ErrorKind::value, op->where,
           "this `{}` cannot be run from text, since it cannot be checked; give the IR as it is "
           "traced, before `plan` and without callbacks",
           info(*op).name);
    }
  }
  check_tapes(module);
}

}  // namespace adjoin::cli
