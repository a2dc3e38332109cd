#include "loops/buffers/size_bounds.h"

#include <algorithm>

#include "ir/analysis/ranges.h"
#include "ir/expr.h"
#include "ir/op_info.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Past this, a chain of ops counts as unknown, so that the stack stays small.
constexpr int longest_chain = 1000;
/// A looser bound, such as that of a 32-bit type, would ask for memory that no call needs.
constexpr std::int64_t largest_useful_bound = 1 << 20;

bool is_positive_constant(const Value* value) {
  return value && value->is_constant() && value->scalar.as_int() > 0;
}

}  // namespace

Bounds SizeBounds::of(Dim dim) {
  if (!dim.is_constant()) return of(dim.value());
  return {b_.size(dim), b_.size(dim)};
}

Bounds SizeBounds::of(const Value* value) {
  if (!value->type.is_scalar() || depth_ > longest_chain) return {};
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  ++depth_;
  Bounds bounds = derive(value);
  --depth_;
  if (value->dtype() == DType::i64) {
    const Range range = Ranges().of(value);
    if (!bounds.low && range.low >= -largest_useful_bound) bounds.low = b_.integer(range.low);
    if (!bounds.high && range.high <= largest_useful_bound) bounds.high = b_.integer(range.high);
  }
  return known_[value] = bounds;
}

Bounds SizeBounds::derive(const Value* value) {
  if (value->is_constant()) return {b_.constant(value->scalar), b_.constant(value->scalar)};
  const Op* op = value->op;
  if (!op) {
    const Value* count = Ranges().loop_count(value);
    return count ? below(count) : Bounds();
  }
  if (op->code == OpCode::require) return of(op->operands[0]);
  if (op->code == OpCode::branch) {
    return either(op->operands[0], op->regions[0]->yields[value->position()],
                  op->regions[1]->yields[value->position()]);
  }
  if (Value* exact = info(*op).has(elementwise) ? recompute(*op) : nullptr) return {exact, exact};
  return value->dtype() == DType::i64 ? through(*op) : Bounds();
}

Value* SizeBounds::recompute(const Op& op) {
  Values operands;
  for (const Value* operand : op.operands) {
    if (!operands.emplace_back(of(operand).exact())) return nullptr;
  }
  // The source may divide only after testing the divisor, and this copy must not fail.
  if ((op.code == OpCode::div || op.code == OpCode::rem) && !is_float(op.result()->dtype())) {
    const Expr divisor(b_, operands[1]);
    operands[1] = select(equal(divisor, 0), divisor.like(1), divisor);
  }
  return b_.emit(op.code, operands, op.attributes, {op.result()->type});
}

Bounds SizeBounds::through(const Op& op) {
  const Values& x = op.operands;
  if (op.code == OpCode::select) return either(x[0], x[1], x[2]);
  if (op.code == OpCode::check_index) return below(x[1]);
  if (op.code == OpCode::index) return x[0]->tensor ? of_elements(*x[0]->tensor) : Bounds();
  if (!info(op).has(elementwise) || x.size() != 2) return {};
  const Bounds a = of(x[0]);
  const Bounds b = of(x[1]);
  const auto known = [&](Value* first, Value* second) {
    return first && second ? both(op.code, first, second) : std::max(first, second, std::less());
  };
  switch (op.code) {
    case OpCode::add: return {both(op.code, a.low, b.low), both(op.code, a.high, b.high)};
    case OpCode::sub: return {both(op.code, a.low, b.high), both(op.code, a.high, b.low)};
    case OpCode::mul: return corners(op.code, a, b);
    case OpCode::min: return {both(op.code, a.low, b.low), known(a.high, b.high)};
    case OpCode::max: return {known(a.low, b.low), both(op.code, a.high, b.high)};
    case OpCode::div: return is_positive_constant(b.low) ? corners(op.code, a, b) : Bounds();
    case OpCode::rem: return is_positive_constant(b.low) ? below(x[1]) : Bounds();
    default: return {};
  }
}

Bounds SizeBounds::either(const Value* condition, const Value* a, const Value* b) {
  const Bounds first = of(a);
  const Bounds second = of(b);
  if (Value* holds = of(condition).exact(); holds && first.exact() && second.exact()) {
    Value* chosen = select(Expr(b_, holds), first.exact(), second.exact());
    return {chosen, chosen};
  }
  if (a->dtype() != DType::i64) return {};
  return {both(OpCode::min, first.low, second.low), both(OpCode::max, first.high, second.high)};
}

Bounds SizeBounds::below(const Value* count) {
  return {b_.integer(0), both(OpCode::sub, of(count).high, b_.integer(1))};
}

/// For an op that is monotonic in each operand.
Bounds SizeBounds::corners(OpCode code, Bounds a, Bounds b) {
  if (!a.low || !a.high || !b.low || !b.high) return {};
  if (code == OpCode::div) b.high = both(OpCode::max, b.high, b.low);
  Bounds result;
  for (Value* x : {a.low, a.high}) {
    for (Value* y : {b.low, b.high}) {
      Value* corner = both(code, x, y);
      result.low = result.low ? both(OpCode::min, result.low, corner) : corner;
      result.high = result.high ? both(OpCode::max, result.high, corner) : corner;
    }
  }
  return result;
}

Bounds SizeBounds::of_elements(const Tensor& table) {
  if (table.size() == 0) return {};
  const auto [least, most] = std::ranges::minmax(
      std::span(reinterpret_cast<const std::int64_t*>(table.data()), table.size()));
  return {b_.integer(least), b_.integer(most)};
}

Value* SizeBounds::both(OpCode code, Value* a, Value* b) {
  return a && b ? b_.emit(code, {a, b}) : nullptr;
}

}  // namespace adjoin::loops
