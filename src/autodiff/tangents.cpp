#include "autodiff/tangents.h"

#include <algorithm>

#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "ir/ops/rules.h"

namespace adjoin::autodiff {

using namespace ir;

bool Tangents::counts_everywhere(const Value* tangent) const {
  if (tangent->is_scalar_constant()) return tangent->scalar.as_double() != 0;
  if (counting_.contains(tangent)) return true;
  const Op* op = tangent->op;
  if (!op) return false;
  switch (op->code) {
    case OpCode::index:
    case OpCode::reshape:
    case OpCode::cast:
    case OpCode::acc_open:
    case OpCode::acc_close: return counts_everywhere(op->operands[0]);
    case OpCode::dot: {
      const Dim depth = op->operands[0]->type.dims[op->as<DotAttributes>().transposed[0] ? 0 : 1];
      return guards_of(op->attributes) == Guards{} && depth.is_constant() && depth.constant() > 0;
    }
    case OpCode::stack:
      return std::ranges::all_of(op->operands,
                                 [&](Value* part) { return counts_everywhere(part); });
    default: return false;
  }
}

void Tangents::mark_outputs(const Op& loop) {
  const Loop parts(loop);
  for (std::size_t k = 0; k < parts.output_count(); ++k) {
    const bool may_be_empty =
        parts.combine(k) != Combine::stack && Ranges().of(parts.count()).low <= 0;
    if (!may_be_empty && counts_everywhere(parts.output(k))) mark_counting(parts.combined(k));
  }
}

Value* Tangents::sum(Value* a, Value* b) {
  if (!a || !b) return a ? a : b;
  Value* total = builder_.tabulate(a->type.dims, [&](const Values& indices) {
    return builder_.add_fused(builder_.index(a, indices), builder_.index(b, indices));
  });
  if (counts_everywhere(a) || counts_everywhere(b)) mark_counting(total);
  return total;
}

Value* Tangents::or_zeros(Value* tangent, const Type& type) {
  return tangent ? tangent : builder_.zeros(type);
}

bool Tangents::is_always_zero(const Value* value, int depth) {
  constexpr int deepest = 64;  // Bounds the stack.
  if (value->is_scalar_constant()) return value->scalar.as_double() == 0;
  if (!value->op || depth == deepest) return false;
  if (const auto found = always_zero_.find(value); found != always_zero_.end())
    return found->second;
  const auto zero = [&](std::size_t k) {
    return is_always_zero(value->op->operands[k], depth + 1);
  };
  const auto decide = [&] {
    switch (value->op->code) {
      case OpCode::neg: return zero(0);
      case OpCode::add:
      case OpCode::sub: return zero(0) && zero(1);
      case OpCode::mul: return zero(1) || zero(0);
      case OpCode::fma: return zero(2) && (zero(1) || zero(0));
      default: return false;
    }
  };
  const bool is_zero = decide();
  return always_zero_[value] = is_zero;
}

Value* Tangents::through(const Op& op, std::size_t operand, Value* tangent, DType target,
                         std::span<Value* const> operands, Value* result) {
  const bool is_factor = (op.code == OpCode::mul || op.code == OpCode::fma) && operand < 2;
  if (is_factor && is_always_zero(operands[1 - operand])) return nullptr;
  const bool counts = counts_everywhere(tangent);
  Values widened(operands.begin(), operands.end());
  if (tangent->dtype() == DType::f32) {
    for (Value*& operand : widened)
      operand = builder_.cast(operand, ops::derivative_dtype(operand->dtype()));
    result = builder_.cast(result, ops::derivative_dtype(result->dtype()));
  }
  Value* product = info(op).partial({.op = op,
                                     .operand = operand,
                                     .tangent = {builder_, tangent},
                                     .guarded = !counts,
                                     .target = target,
                                     .operands = widened,
                                     .result = result,
                                     .is_cotangent = mode_ == Mode::reverse});
  if (product && counts && !info(op).has(selects)) mark_counting(product);
  return product;
}

}  // namespace adjoin::autodiff
