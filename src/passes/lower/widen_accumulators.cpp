#include "passes/lower/widen_accumulators.h"

#include "ir/analysis/queries.h"
#include "ir/cloner.h"

namespace adjoin::passes {
namespace {

using namespace ir;

bool is_on_narrow_floats(const Op& op) {
  return is_float(op.operands[0]->dtype()) && op.operands[0]->dtype() != DType::f64;
}

class AccumulatorWidener : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    const bool uses_accumulator =
        op.code == OpCode::acc_open || op.code == OpCode::acc_add || op.code == OpCode::acc_close;
    if (!uses_accumulator || !is_on_narrow_floats(op)) return copy(op);
    Values x = (*this)(op.operands);
    if (op.code == OpCode::acc_close)
      return {builder().cast(builder().emit(op.code, x), op.result()->dtype())};
    Value*& terms = x[op.code == OpCode::acc_add ? 1 : 0];
    terms = builder().cast(terms, DType::f64);
    return builder().create(op.code, x, op.attributes);
  }
};

}  // namespace

bool has_narrow_accumulators(const Function& function) {
  return leads_to(function, [](const Op& op) {
    return op.code == OpCode::acc_open && is_on_narrow_floats(op);
  });
}

Function widen_accumulators(const Function& function) {
  return rewrite_with<AccumulatorWidener>(function);
}

}  // namespace adjoin::passes
