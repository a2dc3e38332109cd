// The parts of loops and branches, and ways to add to them.
#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

class Builder;

inline bool is_loop(const Op& op) {
  return op.code == OpCode::for_loop || op.code == OpCode::while_loop;
}

/// The schedule of a loop. For any other op these are false or zero.
inline bool is_independent(const Op& op) {
  return op.find<LoopAttributes>() && op.as<LoopAttributes>().independent;
}
inline bool is_threaded(const Op& op) {
  return op.find<LoopAttributes>() && op.as<LoopAttributes>().threaded;
}
inline int lanes_of(const Op& op) {
  return op.find<LoopAttributes>() ? op.as<LoopAttributes>().lanes : 0;
}
inline bool is_lane_by_lane(const Op& op) {
  return op.find<BranchAttributes>() && op.as<BranchAttributes>().lane_by_lane;
}

/// Names the parts of a `for` or a `while`. State k has an initial value, a value inside the body,
/// a next value and a final one; output k has a value for each iteration and a combined one.
class Loop {
 public:
  explicit Loop(const Op& op) : op_(&op) {}

  bool is_counted() const { return op_->code == OpCode::for_loop; }
  Value* count() const { return op_->operands[0]; }
  /// The number of iterations, if that is a constant.
  std::optional<std::int64_t> constant_count() const;
  Block* body() const { return op_->regions[0]; }
  Value* index() const { return body()->arguments[0]; }

  std::size_t state_count() const { return body()->arguments.size() - 1; }
  std::size_t initial_position(std::size_t k) const { return k + (is_counted() ? 1 : 0); }
  Value* initial(std::size_t k) const { return op_->operands[initial_position(k)]; }
  Value* state(std::size_t k) const { return body()->arguments[k + 1]; }
  Value* next(std::size_t k) const { return body()->yields[k]; }
  Value* final(std::size_t k) const { return op_->results[k]; }

  std::size_t output_count() const { return op_->as<LoopAttributes>().outputs.size(); }
  Combine combine(std::size_t k) const { return op_->as<LoopAttributes>().outputs[k]; }
  Value* output(std::size_t k) const { return body()->yields[state_count() + k]; }
  Value* combined(std::size_t k) const { return op_->results[state_count() + k]; }

  /// A `for` without state.
  bool is_tabulate() const { return is_counted() && state_count() == 0; }

 private:
  const Op* op_;
};

/// Adds state to a finished loop and returns its number. Its next value starts out as itself.
std::size_t add_state(Function& function, Op& loop, Value* initial);
/// Adds an output to a finished `for` and returns the combined value.
Value* add_output(Function& function, Op& loop, Value* output, Combine combine);
/// Adds a result to a finished `branch`.
Value* add_branch_result(Function& function, Op& branch, Value* if_true, Value* if_false);
/// Adds a result to the branch that `side` belongs to: `value` if that side is taken, and otherwise
/// zeros.
Value* pass_out_of_branch(Builder& builder, Value* value, const Block& side);

/// The element-wise op that `combine` applies, and the value that it starts from.
OpCode combining_op(Combine combine);
Scalar identity(Combine combine, DType dtype);

}  // namespace adjoin::ir
