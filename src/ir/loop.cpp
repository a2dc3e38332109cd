#include "ir/loop.h"

#include <algorithm>

#include "ir/builder.h"

namespace adjoin::ir {

std::optional<std::int64_t> Loop::constant_count() const {
  if (!is_counted() || !count()->is_constant()) return std::nullopt;
  return std::max<std::int64_t>(0, count()->scalar.as_int());
}

std::size_t add_state(Function& function, Op& loop, Value* initial) {
  Block* body = loop.regions[0];
  const std::size_t k = Loop(loop).state_count();
  const auto position = static_cast<std::ptrdiff_t>(k);
  loop.operands.push_back(initial);
  body->yields.insert(body->yields.begin() + position, function.add_argument(body, initial->type));
  function.new_result(&loop, initial->type);
  std::rotate(loop.results.begin() + position, loop.results.end() - 1, loop.results.end());
  return k;
}

Value* add_output(Function& function, Op& loop, Value* output, Combine combine) {
  loop.regions[0]->yields.push_back(output);
  loop.as<LoopAttributes>().outputs.push_back(combine);
  const bool stacked = combine == Combine::stack;
  return function.new_result(&loop,
                             stacked ? output->type.outer(Loop(loop).count()) : output->type);
}

Value* add_branch_result(Function& function, Op& branch, Value* if_true, Value* if_false) {
  branch.regions[0]->yields.push_back(if_true);
  branch.regions[1]->yields.push_back(if_false);
  return function.new_result(&branch, if_true->type);
}

Value* pass_out_of_branch(Builder& builder, Value* value, const Block& side) {
  Op& branch = *side.owner;
  const bool is_first = &side == branch.regions[0];
  const Builder::Scope scope(builder, branch.regions[is_first ? 1 : 0]);
  Value* zeros = builder.zeros(value->type);
  return add_branch_result(builder.function(), branch, is_first ? value : zeros,
                           is_first ? zeros : value);
}

OpCode combining_op(Combine combine) {
  invariant(combine != Combine::stack, "stacking is not a reduction");
  if (combine == Combine::sum) return OpCode::add;
  return combine == Combine::max ? OpCode::max : OpCode::min;
}

Scalar identity(Combine combine, DType dtype) {
  if (combine == Combine::max) return Scalar::lowest(dtype);
  return combine == Combine::min ? Scalar::highest(dtype) : Scalar::from_int(dtype, 0);
}

}  // namespace adjoin::ir
