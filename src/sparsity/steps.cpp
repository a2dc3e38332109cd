#include "sparsity/steps.h"

#include <algorithm>

#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::sparsity {
namespace {

constexpr std::uint32_t missing_operand = 0;

}  // namespace

NumberedFunction::NumberedFunction(const Facts& facts, const ir::Function& function,
                                   const ir::Substitution& types)
    : instance_(types.empty() ? ir::Function() : ir::instantiate(function, types)),
      first_frame_(missing_operand + 1, {Fact::varying()}),
      body_(number(facts, *(types.empty() ? function : instance_).body())) {}

Steps NumberedFunction::number(const Facts& facts, const ir::Block& block) {
  Steps numbered{.arguments = number(facts, block.arguments)};
  for (const ir::Op* op : block.ops) {
    Step step{.op = op,
              .is_scalar = ir::info(*op).evaluate_scalar && op->result()->type.is_scalar(),
              .operands = number(facts, op->operands),
              .results = number(facts, op->results)};
    // A `require` passes on its first operand. The others are its condition and its message's
    // numbers.
    if (op->code == ir::OpCode::require) step.operands.resize(1);
    if (step.is_scalar) step.operands.resize(3, missing_operand);
    for (const ir::Block* region : op->regions) step.regions.push_back(number(facts, *region));
    numbered.steps.push_back(std::move(step));
  }
  numbered.yields = number(facts, block.yields);
  return numbered;
}

Slots NumberedFunction::number(const Facts& facts, const ir::Values& values) {
  Slots numbered;
  for (const ir::Value* value : values) {
    const auto [entry, is_new] = slots_.try_emplace(value, first_frame_.size());
    numbered.push_back(entry->second);
    if (!is_new) continue;
    Datum& datum = first_frame_.emplace_back();
    if (value->is_constant())
      datum = value->tensor ? Datum::of(facts, *value->tensor) : Datum{Fact::of(value->scalar)};
  }
  return numbered;
}

}  // namespace adjoin::sparsity
