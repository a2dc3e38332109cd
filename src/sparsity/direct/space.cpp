#include "sparsity/direct/space.h"

#include <algorithm>

#include "ir/expr.h"
#include "ir/op_info.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

constexpr std::int64_t most_runs = 1 << 24;

/// An element of a constant array. Nothing if an index is out of range.
std::optional<std::int64_t> read_constant(const Tensor& array, std::span<const Scalar> indices) {
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const std::int64_t index = indices[axis].as_int();
    if (index < 0 || index >= array.shape()[axis]) return std::nullopt;
    flat = (flat * array.shape()[axis]) + index;
  }
  return array.get(flat).as_int();
}

std::optional<std::int64_t> compute(const Op& op, std::span<const Scalar> operands) {
  try {
    return info(op).evaluate_scalar(op, operands).as_int();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Space Space::in_loop(Value* index, std::int64_t count) const {
  if (count <= 0 || count > most_runs / size()) throw NotApplicable();
  Space inner;
  inner.axes_ = axes_;
  for (Axis& axis : inner.axes_) axis.stride *= static_cast<std::int32_t>(count);
  inner.axes_.push_back({index, static_cast<std::int32_t>(count), 1});
  inner.live_.clear();
  for (const bool is_live : live_) inner.live_.insert(inner.live_.end(), count, is_live);
  return inner;
}

Space Space::on_side(const Integers* condition, bool side) const {
  Space inner;
  inner.axes_ = axes_;
  inner.live_ = live_;
  for (std::int32_t run = 0; condition && run < size(); ++run) {
    if (((*condition)[run] != 0) != side) inner.live_[run] = false;
  }
  return inner;
}

bool Space::is_complete(const Numbers& numbers) const {
  for (std::int32_t run = 0; run < size(); ++run) {
    if (live_[run] && numbers[run] == absent) return false;
  }
  return true;
}

const Space::Integers* Space::known(const Value* value) {
  auto found = known_.find(value);
  if (found == known_.end()) found = known_.emplace(value, evaluate(value)).first;
  const std::optional<Integers>& values = found->second;
  return values ? &*values : nullptr;
}

std::optional<Space::Integers> Space::evaluate(const Value* value) {
  if (is_float(value->dtype())) return std::nullopt;
  Integers values(size(), value->scalar.as_int());
  if (value->is_constant()) return values;
  if (const auto axis = std::ranges::find(axes_, value, &Axis::index); axis != axes_.end()) {
    for (std::int32_t run = 0; run < size(); ++run) values[run] = axis->of(run);
    return values;
  }
  const Op* op = value->op;
  if (!op) return std::nullopt;
  // Merge a chain of `index` ops, so that a read from a row of a table becomes a read from the
  // table.
  Values operands = op->operands;
  while (op->code == OpCode::index && operands[0]->defined_by(OpCode::index))
    operands = concat(operands[0]->op->operands, {operands.begin() + 1, operands.end()});
  const Tensor* table = op->code == OpCode::index ? operands[0]->tensor.get() : nullptr;
  if (!table && !info(*op).evaluate_scalar) return std::nullopt;
  if (table) operands.erase(operands.begin());
  std::vector<const Integers*> given;
  for (const Value* operand : operands) {
    if (!given.emplace_back(known(operand))) return std::nullopt;
  }
  std::vector<Scalar> scalars(given.size());
  for (std::int32_t run = 0; run < size(); ++run) {
    if (!live_[run]) continue;
    for (std::size_t k = 0; k < given.size(); ++k)
      scalars[k] = Scalar::from_int(operands[k]->dtype(), (*given[k])[run]);
    const auto result = table ? read_constant(*table, scalars) : compute(*op, scalars);
    if (!result) return std::nullopt;
    values[run] = *result;
  }
  return values;
}

Value* Space::emit_affine(Builder& builder, const Numbers& numbers) const {
  std::vector<std::int64_t> steps(axes_.size());
  for (std::size_t k = 0; k < axes_.size(); ++k) {
    const Axis& axis = axes_[k];
    for (std::int32_t run = axis.stride; run < size(); ++run) {
      if (numbers[run] == absent || numbers[run - axis.stride] == absent || axis.of(run) == 0)
        continue;
      steps[k] = numbers[run] - numbers[run - axis.stride];
      break;
    }
  }
  std::optional<std::int64_t> start;
  for (std::int32_t run = 0; run < size(); ++run) {
    if (numbers[run] == absent) continue;
    std::int64_t rest = numbers[run];
    for (std::size_t k = 0; k < axes_.size(); ++k) rest -= steps[k] * axes_[k].of(run);
    if (start && start != rest) return nullptr;
    start = rest;
  }
  Expr sum(builder, builder.integer(0));
  for (std::size_t k = 0; k < axes_.size(); ++k)
    sum = sum + (sum.wrap(axes_[k].index) * steps[k]).value();
  return sum + start.value_or(0);
}

Value* Space::emit_lookup(Builder& builder, const Numbers& numbers) const {
  runtime::Extents shape;
  Values indices;
  for (const Axis& axis : axes_) {
    shape.push_back(axis.count);
    indices.push_back(axis.index);
  }
  const Tensor table(DType::i32, shape, builder.where());
  std::ranges::transform(numbers, reinterpret_cast<std::int32_t*>(table.data()),
                         [](std::int32_t number) { return std::max(number, 0); });
  return builder.cast(builder.index(builder.function().constant(table), indices), DType::i64);
}

Value* Space::emit_presence(Builder& builder, const Numbers& numbers) const {
  // Usually the numbers are absent only at the edges, so try a test against a box first.
  Expr is_inside(builder, builder.constant(Scalar::from_bool(true)));
  std::int64_t volume = 1;
  for (const Axis& axis : axes_) {
    std::int32_t first = axis.count;
    std::int32_t last = -1;
    for (std::int32_t run = 0; run < size(); ++run) {
      if (numbers[run] == absent) continue;
      first = std::min(first, axis.of(run));
      last = std::max(last, axis.of(run));
    }
    volume *= last - first + 1;
    const Expr index(builder, axis.index);
    if (first > 0) is_inside = is_inside & (index.like(first) <= index.value()).value();
    if (last < axis.count - 1) is_inside = is_inside & (index < last + 1).value();
  }
  if (volume == size() - std::ranges::count(numbers, absent)) return is_inside;
  Numbers flags(numbers.size());
  std::ranges::transform(numbers, flags.begin(),
                         [](std::int32_t number) { return number == absent ? 0 : 1; });
  return equal(Expr(builder, emit_lookup(builder, flags)), 1);
}

}  // namespace adjoin::sparsity
