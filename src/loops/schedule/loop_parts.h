// For passes that run an independent loop in parts, each with its own copies of some accumulators.
#pragma once

#include "ir/cloner.h"
#include "ir/expr.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Clearing and adding up the copies should be a small share of a part's work.
inline constexpr double least_cost_per_copied_element = 24;

ir::Expr divide_up(ir::Expr a, auto b) { return (a - 1) / b + 1; }

class PartCloner : public ir::Cloner {
 public:
  PartCloner(ir::Builder& builder, const Machine& machine) : Cloner(builder), machine_(machine) {}

 protected:
  const Machine& machine() const { return machine_; }

  /// Copies `count` of the loop's iterations, and gives their combined outputs.
  ir::Values run_range(const ir::Op& loop, ir::Expr first, ir::Value* count);
  ir::Value* cleared(ir::Value* buffer);
  void add_all(ir::Value* target, ir::Value* source);

 private:
  int streaming_lanes(const ir::Value* buffer) const;

  const Machine& machine_;
};

}  // namespace adjoin::loops
