#include "loops/lanes/lane_analysis.h"

#include <algorithm>

#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

constexpr Stride irregular = std::nullopt;

Stride plus(Stride a, Stride b) {
  std::int64_t sum = 0;
  return a && b && !__builtin_add_overflow(*a, *b, &sum) ? Stride(sum) : irregular;
}

Stride times(Stride a, std::optional<std::int64_t> factor) {
  if (a == 0) return 0;
  std::int64_t product = 0;
  return a && factor && !__builtin_mul_overflow(*a, *factor, &product) ? Stride(product)
                                                                       : irregular;
}

}  // namespace

LaneAnalysis::LaneAnalysis(const Op& loop) : body_(loop.regions[0]) {
  set(Loop(loop).index(), 1);
  // Everything starts out uniform, and only ever becomes less so.
  while (std::exchange(changed_, false)) visit(*body_, false);
}

Stride LaneAnalysis::stride(const Value* value) const {
  const auto found = strides_.find(value);
  return found == strides_.end() ? 0 : found->second;
}

bool LaneAnalysis::is_local(const Value* buffer) const {
  return body_->contains(root_of(buffer)->block);
}

bool LaneAnalysis::is_private(const Value* buffer) const {
  return private_.contains(root_of(buffer));
}

bool LaneAnalysis::diverges(const Op& op) const {
  return !is_uniform(op.code == OpCode::while_loop ? Loop(op).state(0) : op.operands[0]);
}

Stride LaneAnalysis::access_stride(const Op& op) const {
  const Value* buffer = op.operands[0];
  const std::size_t first = op.code == OpCode::index ? 1 : 2;
  Stride total = stride(buffer);
  for (std::size_t k = first; k < op.operands.size(); ++k) {
    const auto row_size = buffer->type.inner(k - first + 1).constant_size();
    total = plus(total, times(stride(op.operands[k]), row_size));
  }
  return total;
}

void LaneAnalysis::set(const Value* value, Stride stride) {
  if (this->stride(value) == stride) return;
  strides_[value] = stride;
  changed_ = true;
}

void LaneAnalysis::make_private(const Value* buffer) {
  changed_ |= private_.insert(root_of(buffer)).second;
}

Stride LaneAnalysis::scalar_stride(const Op& op) const {
  const Values& x = op.operands;
  if (op.code == OpCode::require) return stride(x[0]);
  if (std::ranges::all_of(x, [&](const Value* operand) { return is_uniform(operand); })) return 0;
  if (op.result()->dtype() != DType::i64) return irregular;
  Stride result = irregular;
  if (op.code == OpCode::add) result = plus(stride(x[0]), stride(x[1]));
  if (op.code == OpCode::sub) result = plus(stride(x[0]), times(stride(x[1]), -1));
  if (op.code == OpCode::neg) result = times(stride(x[0]), -1);
  if (op.code == OpCode::mul && x[1]->is_constant())
    result = times(stride(x[0]), x[1]->scalar.as_int());
  return result;
}

void LaneAnalysis::visit(const Block& block, bool diverged) {
  for (const Op* op : block.ops) {
    if (info(*op).evaluate_scalar) {
      set(op->result(), scalar_stride(*op));
    } else if (!op->regions.empty()) {
      visit_region_op(*op, diverged);
    } else {
      visit_memory_op(*op, diverged);
    }
  }
}

void LaneAnalysis::visit_region_op(const Op& op, bool diverged) {
  // Lanes do not nest.
  is_possible_ &= lanes_of(op) == 0;
  const bool splits = diverges(op);
  for (const Block* region : op.regions) visit(*region, diverged || splits || is_lane_by_lane(op));
  for_each_flow(op, [&](const Value* from, const Value* to) {
    if (splits || !is_uniform(from)) set(to, irregular);
  });
}

void LaneAnalysis::visit_memory_op(const Op& op, bool diverged) {
  const auto varies = [&](Dim dim) { return !dim.is_constant() && !is_uniform(dim.value()); };
  switch (op.code) {
    case OpCode::index:
      if (!op.result()->type.is_scalar()) {
        set(op.result(), access_stride(op));
      } else if (is_private(op.operands[0]) || access_stride(op) != 0) {
        set(op.result(), irregular);
      }
      break;
    case OpCode::reshape:
      is_possible_ &= std::ranges::none_of(op.result()->type.dims, varies);
      set(op.result(), stride(op.operands[0]));
      break;
    case OpCode::store:
    case OpCode::acc_add:
      if (is_local(op.operands[0]) &&
          (diverged || !is_uniform(op.operands[1]) || access_stride(op) != 0)) {
        make_private(op.operands[0]);
      }
      break;
    case OpCode::alloc:
    case OpCode::tape_open:
    case OpCode::tape_reserve: {
      // The first size may differ among lanes, since room is made for the longest. The other sizes
      // set the layout, and must be uniform.
      const Dims& dims = op.result()->type.dims;
      const std::size_t first = op.code == OpCode::tape_open || dims.empty() ? 0 : 1;
      is_possible_ &= std::none_of(dims.begin() + std::ptrdiff_t(first), dims.end(), varies);
      break;
    }
    case OpCode::release: break;
    case OpCode::routine_into:
      is_possible_ &= is_lane_by_lane(*op.block->owner);
      for (const Value* operand : op.operands) {
        if (is_local(operand)) make_private(operand);
      }
      break;
    default: is_possible_ = false;
  }
}

}  // namespace adjoin::loops
