#include "passes/math/split_fma.h"

#include "ir/cloner.h"
#include "ir/expr.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Whether it may be fma(a, b, -(a * b)), the rounding error of a product. Split, that would be
/// zero.
bool finds_rounding_error(const Op& fma) {
  const Op* negation = fma.operands[2]->defined_by(OpCode::neg);
  return negation && negation->operands[0]->defined_by(OpCode::mul);
}

class FmaSplitter : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::fma || finds_rounding_error(op) || is_half(op.result()->dtype()))
      return copy(op);
    const Values x = (*this)(op.operands);
    return {(Expr(builder(), x[0]) * x[1]) + x[2]};
  }
};

}  // namespace

Function split_fma(const Function& function) { return rewrite_with<FmaSplitter>(function); }

}  // namespace adjoin::passes
