#include "library/sparse/guard_products.h"

#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "ir/expr.h"
#include "ir/op_info.h"
#include "library/sparse/variation.h"
#include "passes/lower/lower_convolution.h"
#include "passes/lower/lower_dot.h"

namespace adjoin::library {
namespace {

using namespace ir;

class ProductGuard : public Cloner {
 public:
  ProductGuard(Builder& builder, Guarded guarded, Variation variation, Derivations& derivations)
      : Cloner(builder),
        guarded_(guarded),
        variation_(std::move(variation)),
        derivations_(derivations) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::call) return call(op);
    if (op.results.size() != 1 || !is_float(op.result()->dtype())) return copy(op);
    if (info(op).has(bilinear)) return {bilinear_product(op)};
    if (guarded_ != Guarded::all_products || !op.result()->type.is_scalar()) return copy(op);
    const Values x = (*this)(op.operands);
    switch (op.code) {
      case OpCode::mul:
      case OpCode::guarded_mul: return {builder().product(x[0], x[1], both_guards(op))};
      case OpCode::div: return {builder().emit(guards(op, 0) ? OpCode::guarded_div : op.code, x)};
      case OpCode::fma:
        return {
            builder().emit(op.code, {guards(op, 1) ? zeroed_if_masked(x[0], x[1]) : x[0],
                                     guards(op, 0) ? zeroed_if_masked(x[1], x[0]) : x[1], x[2]})};
      default: return copy(op);
    }
  }

 private:
  /// A factor that is zero only for some arguments gets no guard, since that would hide a real NaN.
  bool guards(const Op& op, std::size_t factor) const {
    return guards_of(op.attributes)[factor] || variation_.may_be_fixed_at_zero(op.operands[factor]);
  }

  Guards both_guards(const Op& op) const { return {guards(op, 0), guards(op, 1)}; }

  /// `factor`, or zero if it is not finite and `other` is zero. This guards an `fma` without
  /// splitting it into a product and a sum, which would round differently.
  Value* zeroed_if_masked(Value* factor, Value* other) const {
    const Expr x(builder(), factor);
    const Expr is_finite = x.apply(OpCode::abs) < x.like(HUGE_VAL).value();
    const Expr counts = x.wrap(other).apply(OpCode::ne, 0.0);
    return select(is_finite | counts.value(), x, x.like(0));
  }

  Value* bilinear_product(const Op& op) const {
    const Values x = (*this)(op.operands);
    const Type type = (*this)(op.result()->type);
    const Attributes attributes = with_guards(op.attributes, both_guards(op));
    if (guarded_ == Guarded::all_products) return builder().emit(op.code, x, attributes, {type});
    if (op.code == OpCode::dot)
      return passes::lower_dot(builder(), std::get<DotAttributes>(attributes), x, type);
    return passes::lower_convolution(builder(), op.as<ConvolutionAttributes>(),
                                     guards_of(attributes), x, type);
  }

  Values call(const Op& op) const {
    const Function& callee = *op.callee();
    Properties properties = callee.properties();
    properties.is_optimised = false;
    const auto make = [&callee, guarded = guarded_, &derivations = derivations_] {
      Function result =
          rewrite_with<ProductGuard>(callee, guarded, Variation(*callee.body(), {}), derivations);
      result.properties().is_optimised = false;
      return result;
    };
    auto attributes = std::get<CallAttributes>(attributes_of(op));
    attributes.callee = &derivations_.request(
        callee, guarded_ == Guarded::dots ? "guarded_dots" : "guarded", properties, make);
    return builder().create(op.code, (*this)(op.operands), attributes, result_types(op));
  }

  Guarded guarded_;
  Variation variation_;
  Derivations& derivations_;
};

}  // namespace

Function guard_products(const Function& function, Guarded guarded) {
  Derivations derivations;
  Function result = rewrite_with<ProductGuard>(
      function, guarded, Variation(*function.body(), function.parameters()), derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::library
