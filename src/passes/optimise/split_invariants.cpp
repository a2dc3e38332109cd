#include "passes/optimise/split_invariants.h"

#include <algorithm>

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

bool split_within(Function& function, Block& body) {
  const auto has_parts = [](const Op* op) {
    return !op->regions.empty() && op->results.size() > 1;
  };
  if (std::ranges::none_of(body.ops, has_parts)) return false;
  const Variation variation(body);
  const auto varies = [&](const Value* value) { return variation.varies(value); };
  bool changed = false;
  for (Op* op : std::vector(body.ops)) {
    const auto is_hoistable = [&](Value* result) {
      return !varies(result) && is_worth_hoisting(result);
    };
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
    if (is_loop(*op) && Loop(*op).constant_count() > 1 && split_within(function, *op->regions[0])) {
      changed = true;
      continue;
    }
    for (const Block* region : op->regions) changed |= split_below(function, *region);
  }
  return changed;
}

}  // namespace

bool split_invariants(Function& function) {
  if (!split_below(function, *function.body())) return false;
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes
