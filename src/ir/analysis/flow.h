// Which values are made from which, through regions and references. Control is not included.
#pragma once

#include <functional>

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::ir {

using ValueSet = FlatSet<const Value*>;

/// Whether the op puts its second operand into the reference that is its first.
bool is_write(const Op& op);

class FlowGraph {
 public:
  /// The graph has those edges, in `block` and its regions, that the filter accepts.
  using Filter = std::function<bool(const Op& op, const Value* from, const Value* to)>;
  FlowGraph(const Block& block, const Filter& keep);

  /// The values that can be reached forwards from `sources`, or backwards from `sinks`. Both sets
  /// include the values that they start from.
  ValueSet made_from(const Values& sources) const { return reach(successors_, sources); }
  ValueSet feeding(const Values& sinks) const { return reach(predecessors_, sinks); }

 private:
  using Edges = FlatMap<const Value*, Values>;
  static ValueSet reach(const Edges& edges, Values pending);

  Edges successors_;
  Edges predecessors_;
};

/// Visits the edges of one op, and not those of the ops in its regions.
void for_each_flow(const Op& op, const std::function<void(Value* from, Value* to)>& visit);

}  // namespace adjoin::ir
