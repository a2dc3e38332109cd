#include "ir/ir.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

namespace adjoin::ir {

Dim::Dim(Value* value) {
  if (value->is_scalar_constant()) {
    constant_ = std::max<std::int64_t>(0, value->scalar.as_int());
  } else {
    value_ = value;
  }
}

std::optional<std::int64_t> Type::constant_size() const {
  std::int64_t size = 1;
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    if (__builtin_mul_overflow(size, dim.constant(), &size)) {
      size = std::numeric_limits<std::int64_t>::max();
    }
  }
  return size;
}

Type Type::inner(std::size_t count) const {
  return {dtype, Dims(dims.begin() + static_cast<std::ptrdiff_t>(count), dims.end()), kind};
}

Type Type::outer(Dim size) const {
  Type result = *this;
  result.dims.insert(result.dims.begin(), size);
  return result;
}

std::string to_string(const Type& type) {
  constexpr std::array<std::string_view, 4> kinds = {"", "accumulator ", "tape ", "buffer "};
  std::string text = fmt::format("{}{}", kinds.at(static_cast<std::size_t>(type.kind)), type.dtype);
  if (type.dims.empty()) return text;
  std::vector<std::string> sizes;
  for (const Dim& dim : type.dims) {
    sizes.push_back(dim.is_constant() ? std::to_string(dim.constant()) : "?");
  }
  return fmt::format("{}[{}]", text, fmt::join(sizes, ", "));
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

Function& Module::add(Function function) {
  if (by_name_.contains(function.name())) {
    fail(ErrorKind::value, {}, "the module already has a function named '{}'", function.name());
  }
  Function& added = functions_.emplace_back(std::move(function));
  added.set_module(this);
  by_name_[added.name()] = &added;
  return added;
}

const Function* Module::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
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
