#include "ir/analysis/liveness.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/queries.h"
#include "ir/loop.h"

namespace adjoin::ir {

bool is_view(const Op& op) {
  if (op.code == OpCode::view)
    return op.result()->type.is_reference() && !op.as<ViewAttributes>().apart;
  return (op.code == OpCode::index || op.code == OpCode::reshape) && op.result()->type.rank() > 0 &&
         op.operands[0]->type.rank() > 0;
}

Liveness::Liveness(const Function& function) {
  number(*function.body());
  for (const Op* view : std::views::reverse(views_)) share_uses(*view);
}

void Liveness::number(const Block& block) {
  const auto use_all = [&](const Values& values) {
    ++clock_;
    for (const Value* value : values) {
      if (!value->type.is_scalar()) uses_[value].push_back(clock_);
    }
  };
  const std::size_t block_start = clock_ + 1;
  for (const Op* op : block.ops) {
    use_all(op->operands);
    const std::size_t start = clock_;
    for (const Block* region : op->regions) number(*region);
    op_spans_[op] = {start, clock_};
    if (is_view(*op)) views_.push_back(op);
    for (const Value* array : overwritten_arrays(*op)) overwriters_[array].push_back(op);
  }
  use_all(block.yields);
  block_spans_[&block] = {block_start, clock_};
}

void Liveness::share_uses(const Op& view) {
  const Value* array = view.operands[0];
  const auto outlives = [&](const Op* overwriter) {
    return op_spans_.at(overwriter).first > op_spans_.at(&view).first &&
           used_from(view.result(), *overwriter);
  };
  if (std::ranges::any_of(overwriters_[array], outlives)) {
    copied_views_.insert(&view);
    return;
  }
  const std::vector<std::size_t> shared = uses_of(view.result());
  std::vector<std::size_t>& uses = uses_[array];
  const auto middle = uses.insert(uses.end(), shared.begin(), shared.end());
  std::inplace_merge(uses.begin(), middle, uses.end());
}

const std::vector<std::size_t>& Liveness::uses_of(const Value* array) const {
  static const std::vector<std::size_t> none;
  const auto found = uses_.find(array);
  return found == uses_.end() ? none : found->second;
}

bool Liveness::used_after(const Value* array, const Op& op) const {
  const std::vector<std::size_t>& uses = uses_of(array);
  auto next_use = std::ranges::upper_bound(uses, op_spans_.at(&op).last);
  for (const Block* block = op.block; block != array->block && block->owner; block = block->outer) {
    const Op& owner = *block->owner;
    if (is_loop(owner)) return next_use != uses.end() || uses_within(array, owner) > 0;
    if (next_use == uses.end()) continue;
    if (*next_use <= block_spans_.at(block).last) return true;
    // The other side of a branch does not come after this one.
    next_use = std::ranges::upper_bound(uses, op_spans_.at(&owner).last);
  }
  return next_use != uses.end();
}

std::size_t Liveness::uses_within(const Value* array, const Op& op) const {
  const std::vector<std::size_t>& uses = uses_of(array);
  const Span span = op_spans_.at(&op);
  return std::ranges::upper_bound(uses, span.last) - std::ranges::lower_bound(uses, span.first);
}

}  // namespace adjoin::ir
