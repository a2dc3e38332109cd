#include "passes/optimise/cse_and_licm.h"

#include <algorithm>

#include "ir/analysis/queries.h"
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

Values CseAndLicm::settle(Op& op, bool lingers) {
  if (!is_pure(op)) return op.results;
  if (op.regions.empty()) {
    const std::size_t hash = hash_of(op);
    if (const Op* equal = find_equal(op, hash)) {
      op.block->ops.pop_back();
      return equal->results;
    }
    if (const Op* earlier = std::exchange(latest_with_hash_[hash], &op))
      earlier_with_hash_[&op] = earlier;
  }
  Block* target = outermost_block(op);
  if (target == op.block) return op.results;
  if (lingers) {
    lingering_[&op] = target;
  } else {
    hoist(op, *target);
  }
  return op.results;
}

void CseAndLicm::note_effect(const Block* block) {
  for (; block; block = block->outer) {
    if (const auto loop = loops_.find(block); loop != loops_.end()) loop->second = false;
  }
}

void CseAndLicm::hoist(Op& op, Block& target) {
  for (const Value* value : lingering_.empty() ? Values() : free_values(op)) {
    if (!value->block->contains(&target)) hoist(*value->op, target);
  }
  std::vector<Op*>& ops = op.block->ops;
  ops.erase(std::find(ops.rbegin(), ops.rend(), &op).base() - 1);
  move_to_end(op, target);
}

const Op* CseAndLicm::find_equal(const Op& op, std::size_t hash) const {
  const auto find_in = [](const auto& map, auto key) {
    const auto found = map.find(key);
    return found == map.end() ? nullptr : found->second;
  };
  for (const Op* known = find_in(latest_with_hash_, hash); known;
       known = find_in(earlier_with_hash_, known)) {
    const Op& other = *known;
    // Code is only ever appended, so an op in a surrounding block comes before this one.
    if (other.code == op.code && other.operands == op.operands &&
        other.attributes == op.attributes && types_of(other.results) == types_of(op.results) &&
        other.block->contains(op.block)) {
      return &other;
    }
  }
  return nullptr;
}

Block* CseAndLicm::outermost_block(const Op& op) const {
  Block* block = op.block;
  if (!loops_.contains(block)) return block;
  const Values uses = free_values(op);
  const bool can_speculate = info(op).has(elementwise) && !(traits_of(op) & may_fail);
  for (auto loop = loops_.find(block); loop != loops_.end(); loop = loops_.find(block)) {
    if (!loop->second && !can_speculate) break;
    const auto belongs_here = [&](const Value* value) {
      const auto found = lingering_.find(value->op);
      return (found == lingering_.end() ? value->block : found->second) == block;
    };
    if (std::ranges::any_of(uses, belongs_here)) break;
    block = block->outer;
  }
  return block;
}

}  // namespace adjoin::passes
