#include "autodiff/reverse/cotangents.h"

#include <ranges>

namespace adjoin::autodiff {

using namespace ir;

void ScopedCotangents::enter(const Values& adopted) {
  scopes_.push_back({.block = builder_.block(), .adopted = {adopted.begin(), adopted.end()}});
}

ScopedCotangents::Totals ScopedCotangents::leave() {
  Totals totals;
  const Scope& scope = scopes_.back();
  for (Value* value : scope.order) {
    // This also closes any accumulator that nothing asked for.
    Value* sum = total(value);
    if (value->block != scope.block) totals.emplace_back(value, sum);
  }
  scopes_.pop_back();
  return totals;
}

ScopedCotangents::Scope& ScopedCotangents::scope_of(const Value* value) {
  if (value->type.is_scalar()) return scopes_.back();
  for (Scope& scope : std::views::reverse(scopes_)) {
    if (value->block == scope.block || scope.adopted.contains(value)) return scope;
  }
  return scopes_.front();
}

ScopedCotangents::Entry& ScopedCotangents::entry(Scope& scope, Value* value) {
  const auto [found, is_new] = scope.entries.try_emplace(value);
  if (is_new) scope.order.push_back(value);
  return found->second;
}

Value* ScopedCotangents::total(Value* value) {
  Scope& scope = scope_of(value);
  const auto found = scope.entries.find(value);
  if (found == scope.entries.end()) return nullptr;
  Entry& sum = found->second;
  if (sum.accumulator)
    sum.dense = builder_.emit(OpCode::acc_close, {std::exchange(sum.accumulator, nullptr)});
  if (sum.wide_accumulator) {
    Value* wide = builder_.emit(OpCode::acc_close, {std::exchange(sum.wide_accumulator, nullptr)});
    sum.dense = arithmetic_.sum(sum.dense, builder_.cast_elements(wide, DType::f32));
  }
  return sum.dense;
}

void ScopedCotangents::add(Value* value, Value* cotangent) {
  if (!wants(value) || !cotangent) return;
  if (is_collected_here(value)) {
    Entry& sum = entry(scopes_.back(), value);
    if (!sum.accumulator) {
      sum.dense = arithmetic_.sum(sum.dense, cotangent);
      return;
    }
  }
  accumulate(value, cotangent, {});
}

void ScopedCotangents::add_at(Value* array, Value* cotangent, const Values& indices) {
  if (indices.empty()) {
    add(array, cotangent);
  } else if (wants(array)) {
    accumulate(array, cotangent, indices);
  }
}

Value* ScopedCotangents::accumulator_of(Value* array, bool is_long) {
  if (const auto found = given_.find(array); found != given_.end()) return found->second;
  Scope& scope = scope_of(array);
  Entry& sum = entry(scope, array);
  const Type type = ops::derivative_type(array->type);
  // The loops between that block and this one are not in it yet, so an op at its end comes before
  // them.
  const Builder::Scope outside(builder_, scope.block);
  // Within a step of a loop, a cotangent is updated in place. A second array for it would make each
  // step cost as much as the whole array.
  const bool is_in_a_step = &scope != &scopes_.front() && (sum.dense || sum.accumulator);
  if (is_long && type.dtype == DType::f32 && !is_in_a_step && !sum.wide_accumulator)
    sum.wide_accumulator = builder_.emit(OpCode::acc_open, {builder_.zeros(type.with(DType::f64))});
  if (sum.wide_accumulator) return sum.wide_accumulator;
  if (!sum.accumulator) {
    Value* initial = arithmetic_.or_zeros(std::exchange(sum.dense, nullptr), type);
    sum.accumulator = builder_.emit(OpCode::acc_open, {initial});
  }
  return sum.accumulator;
}

void ScopedCotangents::accumulate(Value* array, Value* cotangent, const Values& indices) {
  Value* accumulator = accumulator_of(array);
  // Element by element, so that the loop that makes a dense cotangent can fuse with this one.
  builder_.for_each(cotangent->type.dims, [&](const Values& rest) {
    builder_.write(OpCode::acc_add, accumulator,
                   builder_.cast(builder_.index(cotangent, rest), accumulator->dtype()),
                   concat(indices, rest));
  });
}

}  // namespace adjoin::autodiff
