#include "ir/analysis/ranges.h"

#include <algorithm>

#include "ir/loop.h"

namespace adjoin::ir {
namespace {

// No result is cached, so this depth bounds the time that one query takes.
constexpr int max_depth = 7;
constexpr Range anything;

/// The range of an operation's results at the four pairs of its operands' bounds. If one of those
/// wraps round, the range is unbounded.
template <class Overflows>
Range corners(Range a, Range b, Overflows overflows) {
  Range hull{anything.high, anything.low};
  for (const std::int64_t x : {a.low, a.high}) {
    for (const std::int64_t y : {b.low, b.high}) {
      std::int64_t result = 0;
      if (overflows(x, y, &result)) return anything;
      hull = {std::min(hull.low, result), std::max(hull.high, result)};
    }
  }
  return hull;
}

bool add_overflows(std::int64_t x, std::int64_t y, std::int64_t* sum) {
  return __builtin_add_overflow(x, y, sum);
}
bool sub_overflows(std::int64_t x, std::int64_t y, std::int64_t* difference) {
  return __builtin_sub_overflow(x, y, difference);
}
bool mul_overflows(std::int64_t x, std::int64_t y, std::int64_t* product) {
  return __builtin_mul_overflow(x, y, product);
}

Range below(Range count) { return {0, std::max<std::int64_t>(count.high, 1) - 1}; }

}  // namespace

std::optional<std::int64_t> offset_from(const Value* index, const Value* value) {
  if (value == index) return 0;
  const Op* sum = value->defined_by(OpCode::add);
  if (!sum || sum->operands[0] != index || !sum->operands[1]->is_constant()) return std::nullopt;
  return sum->operands[1]->scalar.as_int();
}

const Value* Ranges::loop_count(const Value* index) const {
  if (const auto found = counts_.find(index); found != counts_.end()) return found->second;
  const Op* owner = index->block && !index->op ? index->block->owner : nullptr;
  if (!owner || owner->code != OpCode::for_loop || Loop(*owner).index() != index) return nullptr;
  return Loop(*owner).count();
}

Range Ranges::bound(const Value* value, int depth) const {
  if (value->dtype() != DType::i64 || !value->type.is_scalar()) return anything;
  if (value->is_constant()) return {value->scalar.as_int(), value->scalar.as_int()};
  Range range;
  if (depth < max_depth) {
    if (value->op) range = derive(*value->op, depth + 1);
    if (const Value* count = loop_count(value)) range = below(bound(count, depth + 1));
  }
  for (const auto& [subject, known] : assumed_) {
    if (subject != value) continue;
    const Range both{std::max(range.low, known.low), std::min(range.high, known.high)};
    // Contradictory facts mean that the code never runs; any bounds will do.
    if (both.low <= both.high) range = both;
  }
  return range;
}

Range Ranges::derive(const Op& op, int depth) const {
  const auto x = [&](std::size_t k) { return bound(op.operands[k], depth); };
  const auto pair = [&](std::size_t first) { return std::pair(x(first), x(first + 1)); };
  switch (op.code) {
    case OpCode::add: return corners(x(0), x(1), add_overflows);
    case OpCode::sub: return corners(x(0), x(1), sub_overflows);
    case OpCode::mul: return corners(x(0), x(1), mul_overflows);
    case OpCode::neg: return corners({0, 0}, x(0), sub_overflows);
    case OpCode::div: {
      const auto [a, b] = pair(0);
      return a.low >= 0 && b.low > 0 ? Range{a.low / b.high, a.high / b.low} : anything;
    }
    case OpCode::rem: return x(1).low >= 0 ? below(x(1)) : anything;
    case OpCode::min: {
      const auto [a, b] = pair(0);
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    }
    case OpCode::max: {
      const auto [a, b] = pair(0);
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    }
    case OpCode::select: {
      const auto [a, b] = pair(1);
      return {std::min(a.low, b.low), std::max(a.high, b.high)};
    }
    case OpCode::cast: {
      const DType from = op.operands[0]->dtype();
      if (is_float(from) || from == DType::u64) return anything;
      return {Scalar::lowest(from).as_int(), Scalar::highest(from).as_int()};
    }
    case OpCode::check_index: return below(x(1));
    case OpCode::require: return x(0);
    default: return anything;
  }
}

void Ranges::assume_order(const Value* smaller, const Value* larger, std::int64_t gap) {
  const Range low = of(smaller);
  const Range high = of(larger);
  if (high.high > anything.low) assumed_.emplace_back(smaller, Range{.high = high.high - gap});
  if (low.low < anything.high) assumed_.emplace_back(larger, Range{.low = low.low + gap});
}

void Ranges::assume_unequal(const Value* a, const Value* b) {
  if (!b->is_constant()) return;
  if (of(a).low == b->scalar.as_int()) assume_order(b, a, 1);
  if (of(a).high == b->scalar.as_int()) assume_order(a, b, 1);
}

std::size_t Ranges::assume(const Value* condition, bool holds) {
  const std::size_t mark = assumed_.size();
  const Op* op = condition->op;
  if (!op || op->operands.empty()) return mark;
  const Value* a = op->operands.front();
  const Value* b = op->operands.back();
  if (op->code == OpCode::bit_not) return assume(a, !holds);
  if (op->code == (holds ? OpCode::bit_and : OpCode::bit_or)) {
    // Only one operand is followed into a further `and` or `or`, so that conditions which share
    // parts take linear time.
    if (!b->defined_by(op->code)) assume(b, holds);
    assume(a, holds);
  }
  if (a->dtype() != DType::i64) return mark;
  if (op->code == OpCode::lt || op->code == OpCode::le) {
    const std::int64_t gap = holds == (op->code == OpCode::lt) ? 1 : 0;
    assume_order(holds ? a : b, holds ? b : a, gap);
  }
  if (op->code == (holds ? OpCode::ne : OpCode::eq)) assume_unequal(a, b);
  return mark;
}

}  // namespace adjoin::ir
