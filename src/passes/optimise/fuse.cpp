#include "passes/optimise/fuse.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "ir/loop.h"
#include "passes/optimise/dependence.h"
#include "passes/optimise/long_blocks.h"
#include "passes/optimise/repeated_loops.h"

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
  std::ranges::for_each(concat(consumer.operands, loop.body()->yields), forbid);
  walk(*loop.body(), [&](const Op& op) {
    const bool is_own_row = op.code == OpCode::index && op.operands.size() > 1 &&
                            op.operands[1] == loop.index() &&
                            is_result_of(op.operands[0], producer) &&
                            op.operands[0]->position() >= Loop(producer).state_count();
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

/// Appends the state of `second` to that of `first`. A state that repeats one of `first` becomes an
/// unused duplicate of it, which `simplify` removes.
void move_state(Op& first, Op& second, const Repeats& repeats) {
  Block& body = *first.regions[0];
  for (std::size_t k = 0; k < repeats.size(); ++k) {
    const Loop from(second);
    const Loop to(first);
    const std::optional<std::size_t> twin = repeats[k];
    if (twin) replace_uses(*from.body(), from.state(k), to.state(*twin));
    const auto place = static_cast<std::ptrdiff_t>(to.state_count());
    first.operands.push_back(twin ? to.initial(*twin) : from.initial(k));
    body.arguments.emplace_back(from.state(k))->block = &body;
    first.results.insert(first.results.begin() + place, from.final(k));
    from.final(k)->op = &first;
    body.yields.insert(body.yields.begin() + place, twin ? to.next(*twin) : nullptr);
  }
  // The next values are read last, since `replace_uses` above may have changed them.
  const std::size_t start = Loop(first).state_count() - repeats.size();
  for (std::size_t k = 0; k < repeats.size(); ++k) {
    if (!repeats[k]) body.yields[start + k] = Loop(second).next(k);
  }
}

/// Moves the body and the results of `second` into `first`.
void merge_loops(Op& first, Op& second, const Repeats& repeats) {
  Block& body = *first.regions[0];
  Block& moved = *second.regions[0];
  replace_uses(moved, Loop(second).index(), Loop(first).index());
  walk(moved, [&](Op& op) {
    if (op.code != OpCode::index || !is_result_of(op.operands[0], first)) return;
    op.operands[1] = body.yields[op.operands[0]->position()];
    op.operands.erase(op.operands.begin());
  });
  move_state(first, second, repeats);
  for (Op* op : moved.ops) move_to_end(*op, body);
  for (std::size_t k = repeats.size(); k < second.results.size(); ++k) {
    second.results[k]->op = &first;
    first.results.push_back(second.results[k]);
    first.as<LoopAttributes>().outputs.push_back(
        second.as<LoopAttributes>().outputs[k - repeats.size()]);
    body.yields.push_back(moved.yields[k]);
  }
}

/// Moves the sides and the results of `second` into `first`, which has the same condition.
void merge_branches(Op& first, Op& second) {
  for (const std::size_t k : {0, 1}) {
    Block& side = *first.regions[k];
    Block& moved = *second.regions[k];
    for (Value* value : free_values(moved)) {
      if (is_result_of(value, first)) replace_uses(moved, value, side.yields[value->position()]);
    }
    for (Op* op : moved.ops) move_to_end(*op, side);
    side.yields = concat(side.yields, moved.yields);
  }
  for (Value* result : second.results) first.results.emplace_back(result)->op = &first;
}

/// Whether `later` uses a result of `earlier` as a size. Merging would rename that size, which
/// types outside the branch refer to.
bool needs_a_size_from(const Op& later, const Op& earlier) {
  const Values uses = free_values(later);
  bool needs = false;
  const auto check = [&](const Value* value) {
    for_each_size(value->type, [&](const Value* size) { needs |= is_result_of(size, earlier); });
  };
  std::ranges::for_each(concat(uses, later.results), check);
  return needs;
}

class Fuser {
 public:
  bool run(Block& block) {
    bool changed = false;
    const bool is_long = has_too_many_sweeps(block);
    for (std::size_t k = 0; k < block.ops.size();) {
      const bool merged = !(is_long && is_short_sweep(*block.ops[k])) && can_fuse(*block.ops[k]) &&
                          merge_with_earlier(block.ops, k);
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
    return !op.regions.empty() &&
           (!dependences_.summary(op).is_stateful || !has_ordered_effects(op));
  }

  bool share_data(const Op& earlier, const Op& later) {
    const ValueSet& earlier_uses = dependences_.summary(earlier).uses;
    return std::ranges::any_of(dependences_.summary(later).uses, [&](const Value* value) {
      return value->type.is_array() &&
             (is_result_of(value, earlier) || earlier_uses.contains(value));
    });
  }

  bool share_references(const Op& earlier, const Op& later) {
    const ValueSet& earlier_uses = dependences_.summary(earlier).uses;
    return std::ranges::any_of(dependences_.summary(later).uses, [&](const Value* value) {
      return value->type.is_reference() && earlier_uses.contains(value);
    });
  }

  /// Whether they have the same kind and the same count or condition, and have something to share.
  bool is_candidate(const Op& earlier, const Op& later) {
    if (earlier.code != later.code || !can_fuse(earlier)) return false;
    if (later.code != OpCode::while_loop && earlier.operands[0] != later.operands[0]) return false;
    if (later.code == OpCode::branch) return true;
    if (Loop(earlier).is_tabulate() != Loop(later).is_tabulate()) return false;
    return !Loop(later).is_tabulate() || share_data(earlier, later);
  }

  /// Nothing if they cannot be merged, and otherwise the state that they repeat.
  std::optional<Repeats> plan_merge(const Op& earlier, const Op& later) {
    if (later.code == OpCode::branch) {
      return needs_a_size_from(later, earlier) ? std::nullopt : std::optional(Repeats());
    }
    if (Loop(later).is_tabulate()) {
      const bool fits =
          count_ops(*earlier.regions[0]) + count_ops(*later.regions[0]) <= max_merged_ops;
      return fits && reads_own_rows(later, earlier) ? std::optional(Repeats()) : std::nullopt;
    }
    if (share_references(earlier, later) || !reads_own_rows(later, earlier)) return std::nullopt;
    Repeats repeats = find_repeated_state(earlier, later);
    return repeats.empty() ? std::nullopt : std::optional(std::move(repeats));
  }

  bool merge_with_earlier(std::vector<Op*>& ops, std::size_t position) {
    Op& later = *ops[position];
    int candidates = 0;
    for (std::size_t distance = 1; distance <= std::min(position, search_window); ++distance) {
      const std::size_t k = position - distance;
      Op& earlier = *ops[k];
      if (!is_candidate(earlier, later)) continue;
      if (++candidates > max_candidates) break;
      const std::optional<Repeats> repeats = plan_merge(earlier, later);
      const auto together = repeats ? dependences_.bring_together(ops, k, position) : std::nullopt;
      if (!together) continue;
      if (is_loop(later)) {
        merge_loops(earlier, later, *repeats);
      } else {
        merge_branches(earlier, later);
      }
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
