#include "passes/placement.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

std::size_t hash_of(const Op& op) {
  auto hash = static_cast<std::size_t>(op.code);
  for (const Value* operand : op.operands)
    hash = hash * 1000003 + std::hash<const Value*>()(operand);
  return hash;
}

}  // namespace

Values Placement::settle(Op& op, bool may_hoist) {
  if (!is_pure(op)) return op.results;
  if (op.regions.empty()) {
    const std::size_t hash = hash_of(op);
    if (const Op* equal = find_equal(op, hash)) {
      op.block->ops.pop_back();
      return equal->results;
    }
    known_.emplace(hash, &op);
  }
  Block* target = may_hoist ? outermost_block(op) : op.block;
  if (target != op.block) {
    op.block->ops.pop_back();
    move_to_end(op, *target);
  }
  return op.results;
}

const Op* Placement::find_equal(const Op& op, std::size_t hash) const {
  const auto [first, last] = known_.equal_range(hash);
  for (auto known = first; known != last; ++known) {
    const Op& other = *known->second;
    // Code is only ever appended, so an op in a surrounding block comes before this one.
    if (other.code == op.code && other.operands == op.operands &&
        other.attributes == op.attributes && types_of(other.results) == types_of(op.results) &&
        other.block->contains(op.block)) {
      return &other;
    }
  }
  return nullptr;
}

Block* Placement::outermost_block(const Op& op) const {
  Block* block = op.block;
  if (!loops_.contains(block)) return block;
  const Values uses = free_values(op);
  const bool can_speculate = info(op).has(elementwise) && !(traits_of(op) & may_fail);
  for (auto loop = loops_.find(block); loop != loops_.end(); loop = loops_.find(block)) {
    if (!loop->second && !can_speculate) break;
    if (std::ranges::any_of(uses, [&](const Value* value) { return value->block == block; })) break;
    block = block->outer;
  }
  return block;
}

}  // namespace adjoin::passes
