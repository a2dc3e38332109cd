#include "ir/ir.h"

#include <algorithm>

namespace adjoin::ir {

std::size_t Value::position() const {
  const Values& siblings = op ? op->results : block->arguments;
  return std::ranges::find(siblings, this) - siblings.begin();
}

Values Op::operands_from(std::size_t first) const {
  return {operands.begin() + static_cast<std::ptrdiff_t>(first), operands.end()};
}

bool Block::contains(const Block* other) const {
  while (other && other != this) other = other->outer;
  return other != nullptr;
}

Function::Function(std::string name) : name_(std::move(name)), body_(new_block(nullptr)) {}

Value* Function::constant(Scalar value) {
  Value*& known = scalars_[{value.dtype(), value.bits()}];
  if (!known) known = &values_.emplace_back(Value{.type = {value.dtype()}, .scalar = value});
  return known;
}

Value* Function::constant(const Tensor& value) {
  if (value.rank() == 0) return constant(value.get(0));
  Type type{value.dtype(), Dims(value.shape().begin(), value.shape().end())};
  const auto [first, last] = tensors_.equal_range(value.data());
  for (auto known = first; known != last; ++known) {
    if (known->second->type == type) return known->second;
  }
  Value* result = &values_.emplace_back(
      Value{.type = std::move(type), .tensor = std::make_shared<const Tensor>(value)});
  tensors_.emplace(value.data(), result);
  return result;
}

Block* Function::new_block(Block* outer) { return &blocks_.emplace_back(Block{.outer = outer}); }

Value* Function::add_argument(Block* block, Type type) {
  return block->arguments.emplace_back(
      &values_.emplace_back(Value{.type = std::move(type), .block = block}));
}

Op* Function::new_op(OpCode code, Location where) {
  return &ops_.emplace_back(Op{.code = code, .where = where});
}

Value* Function::new_result(Op* op, Type type) {
  invariant(op->block != nullptr, "an op needs its block before its results");
  return op->results.emplace_back(
      &values_.emplace_back(Value{.type = std::move(type), .op = op, .block = op->block}));
}

void move_to_end(Op& op, Block& block) {
  op.block = &block;
  for (Value* result : op.results) result->block = &block;
  for (Block* region : op.regions) region->outer = &block;
  block.ops.push_back(&op);
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

}  // namespace adjoin::ir
