#include "passes/math/expand_math.h"

#include "ir/cloner.h"
#include "passes/math/functions.h"

namespace adjoin::passes {
namespace {

using ir::Expr;
using ir::OpCode;
using UnaryExpansion = Expr (*)(Expr);

UnaryExpansion unary_expansion(OpCode code) {
  switch (code) {
    case OpCode::exp: return math::exp;
    case OpCode::expm1: return math::expm1;
    case OpCode::log: return math::log;
    case OpCode::log1p: return math::log1p;
    case OpCode::tanh: return math::tanh;
    case OpCode::erf: return math::erf;
    case OpCode::sin: return math::sin;
    case OpCode::cos: return math::cos;
    default: return nullptr;
  }
}

class MathExpander final : public ir::Cloner {
 public:
  using Cloner::Cloner;

 protected:
  ir::Values rewrite(const ir::Op& op) override {
    const UnaryExpansion unary = unary_expansion(op.code);
    if ((!unary && op.code != OpCode::pow) || !op.result()->type.is_scalar()) return copy(op);
    builder().locate(op.where);
    const Expr result = unary ? unary(operand(op, 0)) : math::pow(operand(op, 0), operand(op, 1));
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
