#include "loops/gpu/integer_sums.h"

#include <ranges>

#include "loops/gpu/kernel_writer.h"
#include "loops/gpu/offload.h"
#include "passes/math/floats.h"

namespace adjoin::gpu {
namespace {

using namespace ir;
using namespace passes::math;

constexpr int digit_bits = 24;
constexpr double digit_base = 1 << digit_bits;

// Exponents are those of f64, with their bias.
constexpr int fraction_bits = 52;
constexpr int bias = 1023;
/// Under this one, the first digit counts the terms that are +inf and the second those that are
/// -inf. A NaN counts as both.
constexpr int not_finite = 2047;

/// The power of two that makes every term less than `digit_base`.
Expr shift_for(Expr exponent) { return -exponent.cast(DType::i64) + (digit_bits + bias - 1); }

/// In two steps, since the power itself may be out of range.
Expr shifted(Expr x, Expr shift) {
  const auto power = [](Expr n) { return ((n + bias) << fraction_bits).bitcast(DType::f64); };
  const Expr half = shift >> 1;
  const Expr partly = x * power(half);
  return partly * power(shift - half);
}

void unless_zero(Expr x, const std::function<void()>& action) {
  const auto act = [&] {
    action();
    return Values{};
  };
  x.builder().branch(x.apply(OpCode::ne, 0.0), act, [] { return Values{}; });
}

void update(AccAddAttributes how, Value* target, Expr value, const Values& indices) {
  unless_zero(value, [&] {
    value.builder().create(OpCode::acc_add, concat({target, value}, indices), how);
  });
}

}  // namespace

IntegerSums::IntegerSums(Builder& builder, Value* accumulator, std::optional<TouchedRows> touched)
    : b_(builder), accumulator_(accumulator), touched_(touched) {
  Dims dims = accumulator->type.dims;
  if (touched_) dims[0] = touched_->slot_count();
  const auto allocate = [&](DType dtype) {
    return b_.emit(OpCode::alloc, {}, {}, {Type{dtype, dims}});
  };
  exponents_ = allocate(DType::i32);
  digits_.resize(accumulator->dtype() == DType::f64 ? 3 : 2);
  for (Value*& digit : digits_) digit = allocate(DType::i64);
  clear(b_, concat({exponents_}, digits_), true);
}

Values IntegerSums::in_scratch(Values indices) const {
  if (touched_) indices[0] = touched_->slot_of(b_, indices[0]);
  return indices;
}

void IntegerSums::measure(const Target& target, Value* term) const {
  const Expr exponent = (bits_of(Expr(b_, term).cast(DType::f64)) >> fraction_bits) & not_finite;
  update({.atomic = true, .keeps_max = true}, target.part(exponents_), exponent.cast(DType::i32),
         in_scratch(target.indices));
}

void IntegerSums::add(const Target& target, Value* term) const {
  const auto& part = target.part;
  const Values indices = in_scratch(target.indices);
  const Expr x = Expr(b_, term).cast(DType::f64);
  const Expr exponent(b_, b_.index(part(exponents_), indices));
  const Values flags = {~(x < infinity), ~(-x < infinity), b_.constant(DType::boolean, 0)};
  Expr rest = shifted(x, shift_for(exponent));
  for (std::size_t k = 0; k < digits_.size(); ++k) {
    const Expr whole = rest.apply(k + 1 < digits_.size() ? OpCode::trunc : OpCode::round);
    const Expr digit = whole.cast(DType::i64);
    Value* flag = b_.cast(flags[k], DType::i64);
    update({.atomic = true}, part(digits_[k]), select(equal(exponent, not_finite), flag, digit),
           indices);
    rest = (rest - whole) * digit_base;
  }
}

void IntegerSums::finish() const {
  Value* all = b_.emit(OpCode::reshape, {accumulator_}, {},
                       {{accumulator_->dtype(), {element_count(b_, accumulator_->type).value()}}});
  const auto place_of = [&](Value* i) -> Value* {
    if (!touched_) return i;
    const Expr row_size = element_count(b_, accumulator_->type.inner());
    const Values at = unflatten(b_, i, {b_.size(touched_->slot_count()), row_size});
    return row_size * touched_->row_of(b_, at[0]) + at[1];
  };
  launch_over_elements(b_, concat({exponents_}, digits_), [&](const Values& flat, Value* i) {
    const Expr exponent(b_, b_.index(flat[0], {i}));
    std::vector<Expr> digits;
    for (Value* digit : std::span(flat).subspan(1))
      digits.push_back(Expr(b_, b_.index(digit, {i})).cast(DType::f64));
    Expr total = digits.back();
    for (const Expr digit : digits | std::views::reverse | std::views::drop(1))
      total = fma(total, 1 / digit_base, digit);
    const auto infinite = [](Expr count) {
      return select(equal(count, 0.0), count, count.like(infinity));
    };
    const Expr rising = infinite(digits[0]);
    const Expr special = rising - infinite(digits[1]);
    const Expr finite = shifted(total, -shift_for(exponent));
    const Expr sum = select(equal(exponent, not_finite), special, finite);
    unless_zero(sum,
                [&] { b_.write(OpCode::acc_add, all, sum.cast(all->dtype()), {place_of(i)}); });
  });
  for (Value* buffer : std::views::reverse(digits_)) b_.create(OpCode::release, {buffer});
  b_.create(OpCode::release, {exponents_});
  if (touched_) touched_->release(b_);
}

}  // namespace adjoin::gpu
