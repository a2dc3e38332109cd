#include "passes/fuse.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/loop.h"
#include "passes/dependence.h"

namespace adjoin::passes {
namespace {

using namespace ir;

// These keep the pass linear in the length of a block, and a merged body within the registers.
constexpr std::size_t search_window = 256;
constexpr int max_candidates = 6;
constexpr std::size_t max_merged_ops = 2000;

bool is_result_of(const Value* value, const Op& op) { return value->op == &op; }

/// Whether `consumer` needs nothing of `producer` but its own row of stacked outputs.
bool reads_own_rows(const Op& consumer, const Op& producer) {
  const Loop loop(consumer);
  bool legal = true;
  const auto forbid = [&](const Value* value) { legal &= !is_result_of(value, producer); };
  std::ranges::for_each(loop.body()->yields, forbid);
  walk(*loop.body(), [&](const Op& op) {
    const bool is_own_row =
        op.code == OpCode::index && op.operands.size() > 1 && op.operands[1] == loop.index();
    std::ranges::for_each(op.operands_from(is_own_row ? 1 : 0), forbid);
    for (const Value* result : op.results) for_each_size(result->type, forbid);
    for (const Block* region : op.regions) std::ranges::for_each(region->yields, forbid);
  });
  return legal;
}

void replace_uses(Block& block, Value* from, Value* to) {
  const auto replace_sizes = [&](const Values& values) {
    for (Value* value : values) std::ranges::replace(value->type.dims, Dim(from), Dim(to));
  };
  replace_sizes(block.arguments);
  std::ranges::replace(block.yields, from, to);
  for (Op* op : block.ops) {
    std::ranges::replace(op->operands, from, to);
    replace_sizes(op->results);
    for (Block* region : op->regions) replace_uses(*region, from, to);
  }
}

/// Moves the body and the results of `second` into `first`.
void merge(Op& first, Op& second) {
  Block& body = *first.regions[0];
  Block& moved = *second.regions[0];
  replace_uses(moved, Loop(second).index(), Loop(first).index());
  walk(moved, [&](Op& op) {
    if (op.code != OpCode::index || !is_result_of(op.operands[0], first)) return;
    op.operands[1] = body.yields[op.operands[0]->position()];
    op.operands.erase(op.operands.begin());
  });
  for (Op* op : moved.ops) move_to_end(*op, body);
  for (std::size_t k = 0; k < second.results.size(); ++k) {
    second.results[k]->op = &first;
    first.results.push_back(second.results[k]);
    first.attributes.outputs.push_back(second.attributes.outputs[k]);
    body.yields.push_back(moved.yields[k]);
  }
}

class Fuser {
 public:
  bool run(Block& block) {
    bool changed = false;
    for (std::size_t k = 0; k < block.ops.size();) {
      const bool merged = can_fuse(*block.ops[k]) && merge_with_earlier(block.ops, k);
      changed |= merged;
      if (!merged) ++k;
    }
    for (const Op* op : block.ops) {
      for (Block* region : op->regions) changed |= run(*region);
    }
    return changed;
  }

 private:
  bool can_fuse(const Op& op) {
    return op.code == OpCode::for_loop && Loop(op).is_tabulate() &&
           !dependences_.summary(op).is_stateful;
  }

  bool share_data(const Op& earlier, const Op& later) {
    const ValueSet& earlier_uses = dependences_.summary(earlier).uses;
    return std::ranges::any_of(dependences_.summary(later).uses, [&](const Value* value) {
      return value->type.is_array() &&
             (is_result_of(value, earlier) || earlier_uses.contains(value));
    });
  }

  bool merge_with_earlier(std::vector<Op*>& ops, std::size_t position) {
    Op& later = *ops[position];
    int candidates = 0;
    for (std::size_t distance = 1; distance <= std::min(position, search_window); ++distance) {
      const std::size_t k = position - distance;
      Op& earlier = *ops[k];
      if (!can_fuse(earlier) || earlier.operands[0] != later.operands[0] ||
          !share_data(earlier, later)) {
        continue;
      }
      if (++candidates > max_candidates) break;
      if (count_ops(*earlier.regions[0]) + count_ops(*later.regions[0]) > max_merged_ops ||
          !reads_own_rows(later, earlier)) {
        continue;
      }
      const auto together = dependences_.bring_together(ops, k, position);
      if (!together) continue;
      merge(earlier, later);
      dependences_.forget(earlier);
      ops.erase(ops.begin() + static_cast<std::ptrdiff_t>(*together + 1));
      return true;
    }
    return false;
  }

  Dependences dependences_;
};

}  // namespace

bool fuse_loops(Function& function) { return Fuser().run(*function.body()); }

}  // namespace adjoin::passes
