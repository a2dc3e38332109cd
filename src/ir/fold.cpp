#include "ir/fold.h"

#include <algorithm>
#include <cmath>

#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

bool is(const Value* value, double number) {
  return value->is_scalar_constant() &&
         value->scalar == Scalar::from_double(value->dtype(), number);
}

bool is_zero(const Value* value) { return is(value, 0.0) || is(value, -0.0); }

bool is_finite_constant(const Value* value) {
  // A generic constant may overflow, or vanish, in the narrowest type that it can become.
  const Scalar narrowest =
      is_variable(value->dtype()) ? value->scalar.cast(DType::f16) : value->scalar;
  return value->is_scalar_constant() && std::isfinite(narrowest.as_double()) &&
         (narrowest.as_double() != 0 || is_zero(value));
}

Value* evaluate(Builder& builder, const Op& op) {
  if (!info(op).evaluate_scalar) return nullptr;
  if (!std::ranges::all_of(op.operands, &Value::is_scalar_constant)) return nullptr;
  // How a generic constant rounds is not known until its type is.
  const auto is_generic = [](const Value* value) { return is_variable(value->dtype()); };
  if (is_generic(op.result()) || std::ranges::any_of(op.operands, is_generic)) return nullptr;
  if (op.code == OpCode::counts)
    return builder.constant(Scalar::from_bool(!is_zero(op.operands[0])));
  std::vector<Scalar> operands;
  operands.reserve(op.operands.size());
  for (const Value* operand : op.operands) operands.push_back(operand->scalar);
  try {
    const Scalar result = info(op).evaluate_scalar(op, operands);
    // An op that makes a NaN is not folded, so that `debug::nans` can name its line.
    const bool makes_nan = result.is_nan() && std::ranges::none_of(operands, &Scalar::is_nan);
    return makes_nan ? nullptr : builder.constant(result);
  } catch (const Error&) {
    return nullptr;  // It may lie on a path that is never taken.
  }
}

Value* fold_add(Builder& builder, Value* a, Value* b) {
  // Adding -0.0 changes no float, whereas adding 0.0 turns -0.0 into 0.0.
  if (is(b, -0.0)) return a;
  if (!is_integer(a->dtype()) || !b->is_scalar_constant()) return nullptr;
  const Op* inner = a->defined_by(OpCode::add);
  if (!inner || !inner->operands[1]->is_scalar_constant()) return nullptr;
  return builder.emit(OpCode::add,
                      {inner->operands[0], builder.emit(OpCode::add, {inner->operands[1], b})});
}

Value* fold_sub(Builder& builder, Value* a, Value* b) {
  if (is(b, 0.0)) return a;
  if (!is_integer(a->dtype())) return nullptr;
  if (a == b) return builder.constant(a->dtype(), 0);
  if (b->is_scalar_constant())
    return builder.emit(OpCode::add, {a, builder.emit(OpCode::neg, {b})});
  const Op* sum = a->defined_by(OpCode::add);
  return sum && sum->operands[0] == b ? sum->operands[1] : nullptr;
}

Value* fold_mul(Builder& builder, Value* a, Value* b) {
  if (is(b, 1.0)) return a;
  if (!is_float(a->dtype())) return is(b, 0.0) ? b : nullptr;
  return is(b, -1.0) ? builder.emit(OpCode::neg, {a}) : nullptr;
}

Value* fold_div(Builder& builder, Value* a, Value* b) {
  if (is(b, 1.0)) return a;
  if (!is_float(a->dtype()) || !is_finite_constant(b)) return nullptr;
  int exponent = 0;
  const double divisor = b->scalar.as_double();
  const bool has_exact_inverse = std::frexp(divisor, &exponent) == 0.5 && std::abs(exponent) < 14;
  if (!has_exact_inverse) return nullptr;
  return builder.emit(OpCode::mul, {a, builder.constant(a->dtype(), 1 / divisor)});
}

/// A guard is not needed if its factor is a constant other than zero, or the other factor is a
/// finite constant.
Value* fold_guarded_mul(Builder& builder, const Op& op) {
  Guards guards = guards_of(op.attributes);
  for (const std::size_t side : {0, 1}) {
    Value* factor = op.operands[side];
    if (guards[side] && is_zero(factor)) return builder.constant(factor->dtype(), 0);
    if (factor->is_scalar_constant() || is_finite_constant(op.operands[1 - side]))
      guards[side] = false;
  }
  if (!guards[0] && !guards[1]) return builder.emit(OpCode::mul, op.operands);
  if (guards == guards_of(op.attributes)) return nullptr;
  return builder.emit(OpCode::guarded_mul, op.operands, GuardedMulAttributes{guards});
}

Value* fold_guarded_div(Builder& builder, Value* a, Value* b) {
  if (is_zero(a)) return a;
  const bool is_safe = a->is_scalar_constant() || (is_finite_constant(b) && !is_zero(b));
  return is_safe ? builder.emit(OpCode::div, {a, b}) : nullptr;
}

Value* fold_fma(Builder& builder, Value* a, Value* b, Value* c) {
  if (is(a, 1.0)) return builder.emit(OpCode::add, {b, c});
  if (is(b, 1.0)) return builder.emit(OpCode::add, {a, c});
  return is(c, -0.0) ? builder.emit(OpCode::mul, {a, b}) : nullptr;
}

Value* fold_logic(OpCode code, Value* a, Value* b) {
  if (a == b) return a;
  if (a->dtype() != DType::boolean || !b->is_scalar_constant()) return nullptr;
  return is(b, 1.0) == (code == OpCode::bit_and) ? a : b;
}

Value* fold_comparison(Builder& builder, OpCode code, const Value* a, const Value* b) {
  if (a != b || is_float(a->dtype())) return nullptr;
  return builder.constant(Scalar::from_bool(code == OpCode::eq || code == OpCode::le));
}

Value* fold_index(Builder& builder, const Op& op) {
  Value* array = op.operands[0];
  if (op.operands.size() == 1) return array;  // Unless this loads a buffer of rank 0.
  if (!op.operands[1]->is_constant() || !array->type.is_array()) return nullptr;
  const std::int64_t first = op.operands[1]->scalar.as_int();
  const Dim size = array->type.dims[0];
  if (!size.is_constant() || first < 0 || first >= size.constant()) return nullptr;
  if (const Op* stack = array->defined_by(OpCode::stack)) {
    return builder.index(stack->operands[first], op.operands_from(2));
  }
  if (!array->is_constant()) return nullptr;
  const Tensor& whole = *array->tensor;
  const Tensor row = whole.part(first * (whole.size() / size.constant()),
                                {whole.shape().begin() + 1, whole.shape().end()});
  return builder.index(builder.function().constant(row), op.operands_from(2));
}

Value* fold_reshape(Builder& builder, Value* array, const Type& type) {
  if (array->type == type) return array;
  const Op* inner = array->defined_by(OpCode::reshape);
  return inner ? builder.emit(OpCode::reshape, {inner->operands[0]}, {}, {type}) : nullptr;
}

Value* simpler_form(Builder& builder, const Op& op, const Type& type) {
  const Values& x = op.operands;
  switch (op.code) {
    case OpCode::add: return fold_add(builder, x[0], x[1]);
    case OpCode::sub: return fold_sub(builder, x[0], x[1]);
    case OpCode::mul: return fold_mul(builder, x[0], x[1]);
    case OpCode::div: return fold_div(builder, x[0], x[1]);
    case OpCode::fma: return fold_fma(builder, x[0], x[1], x[2]);
    case OpCode::guarded_mul: return fold_guarded_mul(builder, op);
    case OpCode::guarded_div: return fold_guarded_div(builder, x[0], x[1]);
    case OpCode::neg:
    case OpCode::bit_not: return x[0]->defined_by(op.code) ? x[0]->op->operands[0] : nullptr;
    case OpCode::bit_and:
    case OpCode::bit_or: return fold_logic(op.code, x[0], x[1]);
    case OpCode::eq:
    case OpCode::ne:
    case OpCode::lt:
    case OpCode::le: return fold_comparison(builder, op.code, x[0], x[1]);
    case OpCode::select:
      if (x[0]->is_scalar_constant()) return is(x[0], 1.0) ? x[1] : x[2];
      return x[1] == x[2] ? x[1] : nullptr;
    case OpCode::singular: return is(x[1], 0.0) ? x[0] : nullptr;
    case OpCode::cast:
    case OpCode::bitcast: return x[0];  // If it already has the type.
    case OpCode::require:
      return is(x[1], 1.0) && !op.as<RequireAttributes>().always_holds ? x[0] : nullptr;
    case OpCode::reshape: return fold_reshape(builder, x[0], type);
    case OpCode::index: return fold_index(builder, op);
    case OpCode::update: return x.size() == 2 ? x[1] : nullptr;
    default: return nullptr;
  }
}

}  // namespace

Value* fold(Builder& builder, const Op& op, const Type& type) {
  Value* folded = evaluate(builder, op);
  if (!folded) folded = simpler_form(builder, op, type);
  // A scalar operand cannot stand in for a whole array.
  return folded && folded->type == type ? folded : nullptr;
}

}  // namespace adjoin::ir
