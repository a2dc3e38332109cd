// The choice of how to emit an op, and scalars as one value or as lanes.
#include "backend/cpu/emit/elementwise.h"
#include "backend/cpu/emit/emitter.h"
#include "backend/cpu/line_table.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::cpu {

using ir::OpCode;

void Emitter::emit_op(const ir::Op& op) {
  const llvm::DebugLoc outer = b_.getCurrentDebugLocation();
  if (unit_.lines) b_.SetCurrentDebugLocation(unit_.lines->mark(op, unit_.function_name));
  switch (op.code) {
    case OpCode::for_loop:
    case OpCode::while_loop:
      if (ir::is_threaded(op)) {
        emit_threaded(op);
      } else if (ir::lanes_of(op) > 0) {
        emit_in_lanes(op);
      } else {
        emit_loop(op);
      }
      break;
    case OpCode::branch: emit_branch(op); break;
    case OpCode::check_index:
    case OpCode::require: emit_check(op); break;
    case OpCode::view:
    case OpCode::index: emit_index(op); break;
    case OpCode::reshape: buffers_[op.result()] = buffer_of(op.operands[0]); break;
    case OpCode::store:
    case OpCode::acc_add: emit_write(op); break;
    case OpCode::alloc: emit_alloc(op); break;
    case OpCode::result: emit_result(op); break;
    case OpCode::release: emit_release(op); break;
    case OpCode::tape_open: emit_tape_open(op); break;
    case OpCode::tape_reserve: emit_tape_reserve(op); break;
    case OpCode::call_into: emit_call(op); break;
    case OpCode::dot_into: emit_dot(op); break;
    case OpCode::convolve_into: emit_convolution(op); break;
    case OpCode::routine_into: emit_routine(op); break;
    case OpCode::collective_into:
    case OpCode::callback_into: emit_callback(op); break;
    default: emit_scalar(op);
  }
  b_.SetCurrentDebugLocation(outer);
}

Lanes Emitter::get(const ir::Value* value) {
  return value->is_constant() ? Lanes{constant(b_, value->scalar)} : scalars_.at(value);
}

Lanes Emitter::size_of(ir::Dim dim) {
  return dim.is_constant() ? Lanes{b_.getInt64(dim.constant())} : get(dim.value());
}

llvm::Value* Emitter::get_as(const ir::Value* value, bool varies) {
  return varies ? spread(b_, get(value), width_) : get(value).value;
}

llvm::Value* Emitter::masked(llvm::Value* condition) {
  return mask_ ? b_.CreateLogicalAnd(mask_, condition) : condition;
}

void Emitter::emit_scalar(const ir::Op& op) {
  invariant(info(op).has(ir::elementwise) && op.result()->type.is_scalar(),
            "an op reached the back end without being lowered");
  // An integer with a constant stride across lanes is computed for lane 0 alone.
  const loops::Stride stride = analysis_ ? analysis_->stride(op.result()) : 0;
  Values operands;
  for (const ir::Value* operand : op.operands) {
    const Lanes lanes = get(operand);
    operands.push_back(stride ? lanes.value : spread(b_, lanes, width_));
  }
  if ((op.code == OpCode::div || op.code == OpCode::rem) && (ir::traits_of(op) & ir::may_fail)) {
    llvm::Value*& divisor = operands[1];
    llvm::Value* one = llvm::ConstantInt::get(divisor->getType(), 1);
    if (!stride && mask_) divisor = b_.CreateSelect(mask_, divisor, one);
    fail_if(b_.CreateIsNull(divisor), op);
  }
  llvm::Value* result = !stride && is_better_by_reciprocal(op)
                            ? divide_by_reciprocal(op, operands[0])
                            : emit_elementwise(b_, op, operands);
  scalars_[op.result()] = {result, stride.value_or(0)};
}

void Emitter::emit_check(const ir::Op& op) {
  std::vector<Lanes> details;
  if (op.code == OpCode::require) {
    for (const ir::Value* detail : op.operands_from(2)) details.push_back(get(detail));
    fail_if(b_.CreateNot(get(op.operands[1]).value), op, details);
    scalars_[op.result()] = get(op.operands[0]);
    return;
  }
  llvm::Value* index = get_as(op.operands[0], varies(op.result()));
  llvm::Value* size = get_as(op.operands[1], varies(op.result()));
  llvm::Value* wrapped = b_.CreateSelect(b_.CreateIsNeg(index), b_.CreateAdd(index, size), index);
  llvm::Value* outside = b_.CreateOr(b_.CreateICmpUGE(wrapped, size), b_.CreateIsNeg(size));
  fail_if(outside, op, {{index}, {size}});
  scalars_[op.result()] = {wrapped};
}

Lanes Emitter::add(Lanes x, Lanes y) {
  if (!x.value || !y.value) return x.value ? x : y;
  std::int64_t stride = 0;
  if (x.is_vector() || y.is_vector() || __builtin_add_overflow(x.stride, y.stride, &stride)) {
    llvm::Value* left = spread(b_, x, width_);
    return {b_.CreateAdd(left, spread(b_, y, width_))};
  }
  return {b_.CreateAdd(x.value, y.value), stride};
}

Lanes Emitter::multiply(Lanes x, Lanes y) {
  if (!x.value) return x;
  if (x.is_uniform() && y.is_uniform()) return {b_.CreateMul(x.value, y.value)};
  const auto* factor = llvm::dyn_cast<llvm::ConstantInt>(y.value);
  std::int64_t stride = 0;
  if (x.is_vector() || !y.is_uniform() || !factor ||
      __builtin_mul_overflow(x.stride, factor->getSExtValue(), &stride)) {
    llvm::Value* left = spread(b_, x, width_);
    return {b_.CreateMul(left, spread(b_, y, width_))};
  }
  return {b_.CreateMul(x.value, y.value), stride};
}

}  // namespace adjoin::cpu
