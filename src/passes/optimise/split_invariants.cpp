#include "passes/optimise/split_invariants.h"

#include <algorithm>

#include <ranges>
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/producer.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// The values in a loop's body that can differ from one iteration to the next.
class Variation {
 public:
  explicit Variation(const Block& body) : varying_(body.arguments.begin(), body.arguments.end()) {
    for (const Op* op : body.ops) {
      for (std::size_t known = 0; known != varying_.size();) {
        known = varying_.size();
        visit(*op);
      }
    }
  }

  bool varies(const Value* value) const {
    bool found = varying_.contains(value) || value->type.is_reference();
    for_each_size(value->type, [&](const Value* size) { found |= varying_.contains(size); });
    return found;
  }

 private:
  void visit(const Op& op) {
    const Value* control = op.code == OpCode::while_loop ? Loop(op).state(0) : nullptr;
    if (!control && !op.regions.empty()) control = op.operands[0];
    if (is_effect(op) || (control && varies(control)))
      varying_.insert(op.results.begin(), op.results.end());
    for (const Block* region : op.regions) {
      for (const Op* inner : region->ops) visit(*inner);
    }
    for_each_flow(op, [&](const Value* from, const Value* to) {
      if (varies(from)) varying_.insert(to);
    });
  }

  ValueSet varying_;
};

bool is_worth_hoisting(Value* result) {
  const std::optional<Producer> producer = producer_of(result);
  return !producer || !producer->is_free;
}

bool has_parts(const Op* op) { return !op->regions.empty() && op->results.size() > 1; }

/// Splits the ops of `body` that have results of both kinds, if an invariant one `is_wanted`.
bool split_within(Function& function, Block& body, const Variation& variation,
                  bool (*is_wanted)(Value*)) {
  const auto varies = [&](const Value* value) { return variation.varies(value); };
  bool changed = false;
  for (Op* op : std::vector(body.ops)) {
    const auto is_hoistable = [&](Value* result) { return !varies(result) && is_wanted(result); };
    if (!has_parts(op) || std::ranges::none_of(op->results, varies) ||
        std::ranges::none_of(op->results, is_hoistable) || !is_pure(*op)) {
      continue;
    }
    Builder builder(function, op->where);
    const Builder::Scope scope(builder, &body, op);
    Cloner cloner(builder);
    cloner.copy_op(*op);
    Op& copy = *cloner(op->result())->op;
    for (std::size_t k = 0; k < op->results.size(); ++k) {
      if (varies(op->results[k])) continue;
      std::swap(op->results[k], copy.results[k]);
      std::swap(op->results[k]->op, copy.results[k]->op);
    }
    changed = true;
  }
  return changed;
}

bool split_below(Function& function, const Block& block) {
  bool changed = false;
  for (const Op* op : block.ops) {
    // Nothing can be hoisted from a loop that may not run.
    Block* body = is_loop(*op) && Loop(*op).constant_count() > 1 ? op->regions[0] : nullptr;
    if (body && std::ranges::any_of(body->ops, has_parts) &&
        split_within(function, *body, Variation(*body), is_worth_hoisting)) {
      changed = true;
      continue;
    }
    for (const Block* region : op->regions) changed |= split_below(function, *region);
  }
  return changed;
}

/// `block`, and the bodies of the loops with state in it, at any depth. Inner ones come first,
/// since splitting a loop copies those within it.
void find_steps(Block& block, std::vector<Block*>& steps) {
  for (const Op* op : block.ops) {
    if (op->code == OpCode::for_loop && !Loop(*op).is_tabulate())
      find_steps(*op->regions[0], steps);
  }
  steps.push_back(&block);
}

bool split_for_products(Function& function, Block& batch) {
  std::vector<Block*> steps;
  find_steps(batch, steps);
  Values operands;
  for (const Block* step : steps) {
    for (const Op* op : step->ops) {
      if (op->code == OpCode::dot || op->code == OpCode::routine)
        operands = concat(std::move(operands), op->operands);
    }
  }
  std::erase_if(operands, [&](const Value* operand) { return !batch.contains(operand->block); });
  if (operands.empty()) return false;
  const Variation variation(batch);
  if (std::ranges::all_of(operands,
                          [&](const Value* operand) { return variation.varies(operand); }))
    return false;
  bool changed = false;
  for (Block* step : steps)
    changed |= split_within(function, *step, variation, [](Value* /*result*/) { return true; });
  return changed;
}

}  // namespace

void split_invariants_for_products(Function& function) {
  std::vector<Block*> batches;
  walk(*function.body(), [&](const Op& op) {
    if (op.code == OpCode::for_loop && Loop(op).is_tabulate()) batches.push_back(op.regions[0]);
  });
  bool changed = false;
  for (Block* batch : std::views::reverse(batches)) changed |= split_for_products(function, *batch);
  if (changed) remove_dead_code(function);
}

bool split_invariants(Function& function) {
  if (!split_below(function, *function.body())) return false;
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes
