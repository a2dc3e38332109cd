#include "loops/gpu/merge_kernels.h"

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "loops/gpu/nest.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// Beyond this a kernel would lose its vectors, and a launch is a small part of its time.
constexpr std::size_t most_merged_ops = 100;

/// A clearing is left alone, since it may never have to run.
bool is_plain_nest(const Op& op) {
  if (!is_independent_loop(op) || !op.results.empty() || cleared_buffer(op)) return false;
  const Nest nest = Nest::of(op);
  return Contention::of(nest).accumulators.empty() &&
         std::ranges::none_of(nest.innermost().ops, [](const Op* inner) {
           return !inner->regions.empty() || is_for_host(*inner) || is_effect(*inner);
         });
}

bool writes_what_it_uses(const Op& writer, const Op& user) {
  const Values used = free_values(user);
  bool found = false;
  walk(*writer.regions[0], [&](const Op& op) {
    found |= is_store(op) && std::ranges::any_of(used, [&](const Value* x) {
               return !x->type.is_scalar() && may_overlap(x, op.operands[0]);
             });
  });
  return found;
}

bool can_merge(const Op& first, const Op& second) {
  return std::ranges::equal(Nest::of(first).levels, Nest::of(second).levels, {}, &Loop::count,
                            &Loop::count) &&
         count_ops(*first.regions[0]) + count_ops(*second.regions[0]) <= most_merged_ops &&
         !writes_what_it_uses(first, second) && !writes_what_it_uses(second, first);
}

/// Puts the ops of each of the first nest's levels at the start of the second's.
void merge(Function& function, const Op& first, const Op& second) {
  Builder builder(function, first.where);
  Cloner cloner(builder);
  const Nest from = Nest::of(first);
  const Nest to = Nest::of(second);
  for (std::size_t level = 0; level < to.levels.size(); ++level) {
    Block* body = to.levels[level].body();
    const Builder::Scope start(builder, body, body->ops.empty() ? nullptr : body->ops.front());
    cloner.bind(from.levels[level].index(), to.levels[level].index());
    const std::vector<Op*>& ops = from.levels[level].body()->ops;
    for (const Op* op : std::span(ops).first(ops.size() - (level + 1 < to.levels.size() ? 1 : 0)))
      cloner.copy_op(*op);
  }
}

bool merge_in(Function& function, Block& block) {
  bool has_changed = false;
  const Op* previous = nullptr;
  for (const Op* op : std::vector(block.ops)) {
    if (is_view(*op) || op->code == OpCode::alloc || op->code == OpCode::result) continue;
    const bool is_plain = is_plain_nest(*op);
    if (is_plain && previous && can_merge(*previous, *op)) {
      merge(function, *previous, *op);
      std::erase(block.ops, previous);
      has_changed = true;
    }
    previous = is_plain ? op : nullptr;
    if (is_independent_loop(*op)) continue;
    for (Block* region : op->regions) has_changed |= merge_in(function, *region);
  }
  return has_changed;
}

}  // namespace

bool merge_kernels(Function& function) { return merge_in(function, *function.body()); }

}  // namespace adjoin::gpu
