#include "ir/analysis/flow.h"

#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "ir/loop.h"

namespace adjoin::ir {

bool is_write(const Op& op) {
  return op.code == OpCode::acc_add || op.code == OpCode::tape_write || op.code == OpCode::store;
}

void for_each_flow(const Op& op, const std::function<void(Value*, Value*)>& visit) {
  if (is_loop(op)) {
    const Loop loop(op);
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      for (Value* from : {loop.initial(k), loop.next(k)}) {
        visit(from, loop.state(k));
        visit(from, loop.final(k));
      }
    }
    for (std::size_t k = 0; k < loop.output_count(); ++k) visit(loop.output(k), loop.combined(k));
  } else if (op.code == OpCode::branch) {
    for (const Block* side : op.regions) {
      for (std::size_t k = 0; k < op.results.size(); ++k) visit(side->yields[k], op.results[k]);
    }
  } else if (is_write(op)) {
    for (Value* from : op.operands_from(1)) visit(from, op.operands[0]);
  } else {
    const Values targets = concat(op.results, written_references(op));
    for (Value* from : op.operands) {
      for (Value* to : targets) visit(from, to);
    }
  }
}

FlowGraph::FlowGraph(const Block& block, const Filter& keep) {
  walk(block, [&](const Op& op) {
    for_each_flow(op, [&](Value* from, Value* to) {
      if (from->is_constant() || !keep(op, from, to)) return;
      successors_[from].push_back(to);
      predecessors_[to].push_back(from);
    });
  });
}

ValueSet FlowGraph::reach(const Edges& edges, Values pending) {
  ValueSet reached;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!reached.insert(value).second) continue;
    if (const auto next = edges.find(value); next != edges.end()) {
      pending.insert(pending.end(), next->second.begin(), next->second.end());
    }
  }
  return reached;
}

}  // namespace adjoin::ir
