#include "passes/math/expand_math.h"

#include "ir/cloner.h"
#include "passes/math/functions.h"

namespace adjoin::passes {
namespace {

using ir::Expr;
using ir::OpCode;
using UnaryExpansion = Expr (*)(Expr);
using BinaryExpansion = Expr (*)(Expr, Expr);

UnaryExpansion unary_expansion(OpCode code) {
  switch (code) {
    case OpCode::exp: return math::exp;
    case OpCode::expm1: return math::expm1;
    case OpCode::sinh: return math::sinh;
    case OpCode::cosh: return math::cosh;
    case OpCode::tanh: return math::tanh;
    case OpCode::erf: return math::erf;
    case OpCode::log: return math::log;
    case OpCode::log1p: return math::log1p;
    case OpCode::log2: return math::log2;
    case OpCode::log10: return math::log10;
    case OpCode::asinh: return math::asinh;
    case OpCode::acosh: return math::acosh;
    case OpCode::atanh: return math::atanh;
    case OpCode::cbrt: return math::cbrt;
    case OpCode::sin: return math::sin;
    case OpCode::cos: return math::cos;
    case OpCode::tan: return math::tan;
    case OpCode::asin: return math::asin;
    case OpCode::acos: return math::acos;
    case OpCode::atan: return math::atan;
    default: return nullptr;
  }
}

BinaryExpansion binary_expansion(OpCode code) {
  switch (code) {
    case OpCode::pow: return math::pow;
    case OpCode::hypot: return math::hypot;
    case OpCode::rem: return math::remainder;
    case OpCode::atan2: return math::atan2;
    default: return nullptr;
  }
}

class MathExpander final : public ir::Cloner {
 public:
  using Cloner::Cloner;

 protected:
  ir::Values rewrite(const ir::Op& op) override {
    const UnaryExpansion unary = unary_expansion(op.code);
    const BinaryExpansion binary = binary_expansion(op.code);
    if ((!unary && !binary) || !op.result()->type.is_scalar() || !is_float(op.result()->dtype()))
      return copy(op);
    builder().locate(op.where);
    const Expr result = unary ? unary(operand(op, 0)) : binary(operand(op, 0), operand(op, 1));
    return {result.cast(op.result()->dtype())};
  }

 private:
  Expr operand(const ir::Op& op, std::size_t position) const {
    const Expr x(builder(), (*this)(op.operands[position]));
    return is_half(x.dtype()) ? x.cast(DType::f32) : x;
  }
};

}  // namespace

ir::Function expand_math(const ir::Function& function) {
  return ir::rewrite_with<MathExpander>(function);
}

}  // namespace adjoin::passes
