// Branches that run one lane at a time (loops/lanes/rare_branches.h).
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"

namespace adjoin::cpu {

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
      if (own.offset.value)
        own.base = b_.CreateGEP(memory_type(b_, value->dtype()), own.base, own.offset.value);
      buffers_[value] = {.base = own.base, .spacing = spacing};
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
