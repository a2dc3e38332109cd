// Arithmetic notation for writing rules. Each operator makes exactly the op it names.
#pragma once

#include "ir/builder.h"

namespace adjoin::ir {

class Expr {
 public:
  Expr(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  operator Value*() const { return value_; }
  Value* value() const { return value_; }
  DType dtype() const { return value_->dtype(); }
  Builder& builder() const { return *builder_; }

  /// A constant of this expression's type.
  Expr like(double constant) const { return wrap(builder_->constant(dtype(), constant)); }
  Expr wrap(Value* value) const { return {*builder_, value}; }

  /// The op `code` with this as its first operand.
  template <class... Rest>
  Expr apply(OpCode code, Rest... rest) const {
    return wrap(builder_->emit(code, {value_, operand(rest)...}));
  }

  Expr cast(DType dtype) const { return wrap(builder_->cast(value_, dtype)); }
  Expr bitcast(DType dtype) const {
    return wrap(builder_->emit(OpCode::bitcast, {value_}, {}, {value_->type.with(dtype)}));
  }

 private:
  Value* operand(Value* value) const { return value; }
  Value* operand(double constant) const { return like(constant); }
  Value* operand(int constant) const { return operand(std::int64_t{constant}); }
  Value* operand(std::int64_t constant) const {
    return builder_->constant(Scalar::from_int(dtype(), constant));
  }

  Builder* builder_;
  Value* value_;
};

inline Expr operator+(Expr a, auto b) { return a.apply(OpCode::add, b); }
inline Expr operator-(Expr a, auto b) { return a.apply(OpCode::sub, b); }
inline Expr operator*(Expr a, auto b) { return a.apply(OpCode::mul, b); }
inline Expr operator/(Expr a, auto b) { return a.apply(OpCode::div, b); }
inline Expr operator&(Expr a, auto b) { return a.apply(OpCode::bit_and, b); }
inline Expr operator|(Expr a, auto b) { return a.apply(OpCode::bit_or, b); }
inline Expr operator<(Expr a, auto b) { return a.apply(OpCode::lt, b); }
inline Expr operator<=(Expr a, auto b) { return a.apply(OpCode::le, b); }
inline Expr equal(Expr a, auto b) { return a.apply(OpCode::eq, b); }
inline Expr operator-(double a, Expr b) { return b.like(a) - b; }
inline Expr operator/(double a, Expr b) { return b.like(a) / b; }
inline Expr operator-(Expr a) { return a.apply(OpCode::neg); }
inline Expr operator~(Expr a) { return a.apply(OpCode::bit_not); }
inline Expr fma(Expr a, auto b, auto c) { return a.apply(OpCode::fma, b, c); }
inline Expr select(Expr condition, Value* a, Value* b) {
  return condition.apply(OpCode::select, a, b);
}

/// The product of its sizes, where a negative one counts as zero.
inline Expr element_count(Builder& builder, const Type& type) {
  Expr count(builder, builder.integer(1));
  for (const Dim& dim : type.dims)
    count = count * Expr(builder, builder.size(dim)).apply(OpCode::max, 0);
  return count;
}

}  // namespace adjoin::ir
