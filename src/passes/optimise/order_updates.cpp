#include "passes/optimise/order_updates.h"

#include <algorithm>

#include "passes/optimise/dependence.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Moves the op at `reader` ahead of `update`, if nothing holds it back.
void move_ahead(std::vector<Op*>& ops, std::size_t reader, const Op* update,
                Dependences& dependences) {
  const auto first = static_cast<std::size_t>(std::ranges::find(ops, update) - ops.begin());
  if (first >= reader || dependences.depends(*ops[reader], *update)) return;
  if (const auto position = dependences.bring_together(ops, first, reader)) {
    std::swap(ops[*position], ops[*position + 1]);
  }
}

void order_block(Block& block, Dependences& dependences) {
  std::unordered_map<const Value*, std::size_t> first_update;
  std::vector<const Op*> updates;
  for (std::size_t k = 0; k < block.ops.size(); ++k) {
    const Op* op = block.ops[k];
    for (Block* region : op->regions) order_block(*region, dependences);
    const auto is_scalar = [](const Value* x) { return x->type.is_scalar(); };
    if (op->regions.empty() && std::ranges::all_of(op->operands, is_scalar)) continue;
    const Dependences::Summary& summary = dependences.summary(*op);
    std::vector<std::size_t> overtaken;
    for (const Value* value : summary.uses) {
      if (const auto found = first_update.find(value); found != first_update.end()) {
        overtaken.push_back(found->second);
      }
    }
    // Latest first, in an order that does not depend on addresses.
    std::ranges::sort(overtaken, std::greater());
    for (const std::size_t update : overtaken) {
      move_ahead(block.ops, std::ranges::find(block.ops, op) - block.ops.begin(), updates[update],
                 dependences);
    }
    for (const Value* array : summary.overwritten) {
      if (first_update.try_emplace(array, updates.size()).second) updates.push_back(op);
    }
  }
}

}  // namespace

void order_updates(Function& function) {
  Dependences dependences;
  order_block(*function.body(), dependences);
}

}  // namespace adjoin::passes
