// A branch that few lanes take is cheaper one lane at a time than under a mask.
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"

namespace adjoin::cpu {

/// The reverse of a max or min adds to shared accumulators for the one term that attains it.
bool Emitter::is_for_few_lanes(const ir::Op& branch) const {
  const ir::Op* negation = branch.operands[0]->defined_by(ir::OpCode::bit_not);
  const ir::Op* test = negation ? negation->operands[0]->defined_by(ir::OpCode::lt) : nullptr;
  if (!test || test->attributes.ints.empty() || !branch.results.empty() ||
      !branch.regions[1]->ops.empty())
    return false;
  bool adds = false;
  bool is_plain = true;
  ir::walk(*branch.regions[0], [&](const ir::Op& op) {
    const bool is_shared_add =
        op.code == ir::OpCode::acc_add && !analysis_->is_local(op.operands[0]);
    adds |= is_shared_add;
    is_plain &= is_shared_add || op.code == ir::OpCode::index || op.code == ir::OpCode::for_loop ||
                info(op).has(ir::elementwise);
  });
  return adds && is_plain;
}

/// A loop over the lanes that are set in `mask`, lowest first.
void Emitter::for_each_lane(llvm::Value* mask, const std::function<void(llvm::Value*)>& emit) {
  const auto lanes_left = [&](const Values& bits) { return b_.CreateIsNotNull(bits[0]); };
  build_loop({b_.CreateBitCast(mask, b_.getIntNTy(width_))}, lanes_left, [&](const Values& bits) {
    emit(first_lane(b_, b_.CreateBitCast(bits[0], mask->getType())));
    return Values{b_.CreateAnd(bits[0], b_.CreateSub(bits[0], b_.getIntN(width_, 1)))};
  });
}

/// Runs scalar code for each lane in `taken`, on that lane's values and buffers.
void Emitter::emit_lane_by_lane(const ir::Block& side, llvm::Value* taken) {
  for_each_lane(taken, [&](llvm::Value* number) {
    llvm::Value* lane = b_.CreateZExt(number, b_.getInt64Ty());
    const auto pick = [&](Lanes x) {
      return x.value && !x.is_uniform()
                 ? Lanes{b_.CreateExtractElement(spread(b_, x, width_), lane)}
                 : x;
    };
    std::vector<std::pair<const ir::Value*, Lanes>> scalars;
    std::vector<std::pair<const ir::Value*, Buffer>> buffers;
    for (const ir::Value* value : ir::free_values(side)) {
      if (value->type.is_scalar()) {
        scalars.emplace_back(value, std::exchange(scalars_.at(value), pick(get(value))));
        continue;
      }
      Buffer own = buffers.emplace_back(value, buffer_of(value)).second;
      const std::int64_t spacing = analysis_->is_private(value) ? width_ : 1;
      own = {own.base, multiply(pick(own.offset), {b_.getInt64(spacing)}), nullptr, spacing};
      if (analysis_->is_private(value)) own.offset = add(own.offset, {lane});
      buffers_[value] = own;
    }
    const loops::LaneAnalysis* analysis = std::exchange(analysis_, nullptr);
    llvm::Value* mask = std::exchange(mask_, nullptr);
    emit_block(side);
    analysis_ = analysis;
    mask_ = mask;
    for (const auto& [value, lanes] : scalars) scalars_[value] = lanes;
    for (const auto& [value, buffer] : buffers) buffers_[value] = buffer;
  });
}

}  // namespace adjoin::cpu
