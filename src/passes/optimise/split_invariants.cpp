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

/// `estimate_work` for those ops without regions that pass the test. A `while` within a `while`
/// counts once, since otherwise its guessed length would outweigh all that is known.
double work_of_some(const Op& op, const std::function<bool(const Value*)>& gives_wanted) {
  if (op.regions.empty())
    return std::ranges::any_of(op.results, gives_wanted) ? estimate_work(op) : 0;
  double work = 0;
  for (const Block* region : op.regions) {
    for (const Op* inner : region->ops) work += work_of_some(*inner, gives_wanted);
  }
  for (const Op* outer = op.block->owner; outer; outer = outer->block->owner) {
    if (op.code == OpCode::while_loop && outer->code == OpCode::while_loop) return work;
  }
  return is_loop(op) ? work * estimate_work(op) / (1 + estimate_work(*op.regions[0])) : work;
}

/// Whether the copy of a `while` in a loop of `count` iterations takes less work than it saves. It
/// does not if the varying results need nearly all of the invariant work anyway, as the tangents of
/// an adaptive solver do.
bool pays_to_split(const Op& op, const Variation& variation, std::int64_t count) {
  if (op.code != OpCode::while_loop) return true;
  Values staying;
  Values leaving;
  for (Value* result : op.results) (variation.varies(result) ? staying : leaving).push_back(result);
  const auto keep_control = [&](const Op& part) {
    if (part.regions.empty()) return;
    staying.push_back(part.code == OpCode::while_loop ? Loop(part).state(0) : part.operands[0]);
  };
  keep_control(op);
  walk(*op.regions[0], keep_control);
  const FlowGraph flow(*op.block, [](const Op&, const Value*, const Value*) { return true; });
  const ValueSet stays = flow.feeding(staying);
  const ValueSet follows = flow.made_from(leaving);
  const auto is_invariant = [&](const Value* x) { return !variation.varies(x); };
  const double repeated =
      work_of_some(op, [&](const Value* x) { return is_invariant(x) && stays.contains(x); });
  double saved = work_of_some(op, is_invariant) - repeated;
  for (const Op* other : op.block->ops) {
    if (other == &op) continue;
    saved += work_of_some(*other,
                          [&](const Value* x) { return is_invariant(x) && follows.contains(x); });
  }
  return saved * static_cast<double>(count - 1) >= repeated;
}

/// Splits the ops of `body` that have results of both kinds, and for which that `is_wanted`.
bool split_within(Function& function, Block& body, const Variation& variation,
                  const std::function<bool(const Op&)>& is_wanted) {
  const auto varies = [&](const Value* value) { return variation.varies(value); };
  bool changed = false;
  for (Op* op : std::vector(body.ops)) {
    if (!has_parts(op) || std::ranges::none_of(op->results, varies) ||
        std::ranges::all_of(op->results, varies) || !is_pure(*op) || !is_wanted(*op)) {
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

bool split_loop(Function& function, const Loop& loop) {
  const Variation variation(*loop.body());
  return split_within(function, *loop.body(), variation, [&](const Op& op) {
    const auto is_hoistable = [&](Value* x) {
      return !variation.varies(x) && is_worth_hoisting(x);
    };
    return std::ranges::any_of(op.results, is_hoistable) &&
           pays_to_split(op, variation, loop.constant_count().value_or(0));
  });
}

bool split_below(Function& function, const Block& block) {
  bool changed = false;
  for (const Op* op : block.ops) {
    // Nothing can be hoisted from a loop that may not run.
    Block* body = is_loop(*op) && Loop(*op).constant_count() > 1 ? op->regions[0] : nullptr;
    if (body && std::ranges::any_of(body->ops, has_parts) && split_loop(function, Loop(*op))) {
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
    changed |= split_within(function, *step, variation, [](const Op& /*op*/) { return true; });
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
