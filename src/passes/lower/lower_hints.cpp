#include "passes/lower/lower_hints.h"

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

class HintLowering : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (!info(op).has(hint)) return copy(op);
    const Type type = (*this)(op.result()->type);
    const Expr value = value_of(op);
    if (value.value()->type == type) return {value};
    return {builder().tabulate(type.dims, [&](const Values&) { return value.value(); })};
  }

 private:
  Expr value_of(const Op& op) const {
    const auto x = [&](std::size_t k) { return Expr(builder(), (*this)(op.operands[k])); };
    switch (op.code) {
      case OpCode::with_value: return x(1);
      case OpCode::scaled_square: return x(0) * x(1) * x(0);
      case OpCode::scaled_root: return x(2) * x(1);
      case OpCode::counts:
        return x(0).wrap(
            builder().constant(Scalar::from_bool(!op.as<CountsAttributes>().for_higher_orders)));
      default: return x(0);
    }
  }
};

}  // namespace

bool has_hints(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) { found |= info(op).has(hint); });
  return found;
}

Function lower_hints(const Function& function) { return rewrite_with<HintLowering>(function); }

}  // namespace adjoin::passes
