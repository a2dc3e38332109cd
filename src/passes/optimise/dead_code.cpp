#include "passes/optimise/dead_code.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;

class DeadCodeRemover {
 public:
  void run(const Function& function) {
    walk(*function.body(), [&](const Op& op) {
      if (is_derivative_only(op.attributes)) return;
      for (const Value* reference : written_references(op)) writers_[reference].push_back(&op);
      // A call that is kept for its results keeps its accumulators and tapes, which must be closed
      // even if nothing reads them.
      if (op.code == OpCode::acc_close || op.code == OpCode::tape_close)
        writers_[op.operands[0]].push_back(&op);
      if (is_effect(op)) need(op);
    });
    for (const Value* parameter : function.parameters()) {
      if (parameter->type.is_writable()) use(parameter);
    }
    std::ranges::for_each(function.results(), [&](const Value* value) { use(value); });
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      trace_back(value);
    }
    sweep(*function.body());
  }

 private:
  void use(const Value* value) {
    if (!value->is_constant() && live_.insert(value).second) pending_.push_back(value);
  }

  /// Keeps the op and what controls it. The state and results of a region are kept one by one.
  void need(const Op& op) {
    if (!needed_.insert(&op).second) return;
    if (op.block->owner) need(*op.block->owner);
    if (op.code == OpCode::while_loop) {
      use(Loop(op).state(0));
    } else if (!op.regions.empty()) {
      use(op.operands[0]);
    } else {
      for (const Value* operand : op.operands) use(operand);
    }
  }

  void trace_back(const Value* value) {
    for_each_size(value->type, [&](const Value* size) { use(size); });
    if (value->type.is_reference()) {
      for (const Op* writer : writers_[value]) need(*writer);
    }
    const Op* op = value->op ? value->op : value->block->owner;
    if (!op) return;
    need(*op);
    if (op->regions.empty() || (!value->op && value == Loop(*op).index())) return;
    const std::size_t k = value->position() - (value->op ? 0 : 1);
    for (const Block* region : op->regions) use(region->yields[k]);
    if (is_loop(*op) && k < Loop(*op).state_count()) {
      use(Loop(*op).initial(k));
      use(Loop(*op).final(k));
    }
  }

  void sweep(Block& block) {
    std::erase_if(block.ops, [&](const Op* op) { return !needed_.contains(op); });
    for (Op* op : block.ops) {
      if (op->regions.empty()) continue;
      for (std::size_t k = op->results.size(); k-- > 0;) {
        if (!live_.contains(op->results[k])) remove_result(*op, k);
      }
      for (Block* region : op->regions) sweep(*region);
    }
  }

  static void remove_result(Op& op, std::size_t k) {
    const auto erase = [](auto& list, std::size_t position) {
      list.erase(list.begin() + static_cast<std::ptrdiff_t>(position));
    };
    if (is_loop(op)) {
      const Loop loop(op);
      if (k < loop.state_count()) {
        erase(op.operands, loop.initial_position(k));
        erase(loop.body()->arguments, k + 1);
      } else {
        erase(op.as<LoopAttributes>().outputs, k - loop.state_count());
      }
    }
    for (Block* region : op.regions) erase(region->yields, k);
    erase(op.results, k);
  }

  FlatMap<const Value*, std::vector<const Op*>> writers_;
  FlatSet<const Op*> needed_;
  ValueSet live_;
  std::vector<const Value*> pending_;
};

}  // namespace

void remove_dead_code(Function& function) { DeadCodeRemover().run(function); }

}  // namespace adjoin::passes
