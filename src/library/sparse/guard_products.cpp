#include "library/sparse/guard_products.h"

#include <cmath>

#include "ir/cloner.h"
#include "ir/derivations.h"
#include "ir/expr.h"
#include "library/sparse/variation.h"
#include "passes/lower_convolution.h"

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
    if (op.code == OpCode::dot) return {dot(op)};
    if (op.code == OpCode::convolve) return {convolution(op)};
    if (guarded_ != Guarded::all_products || !op.result()->type.is_scalar()) return copy(op);
    const Values x = (*this)(op.operands);
    switch (op.code) {
      case OpCode::mul:
      case OpCode::guarded_mul: return {product(op, x[0], x[1])};
      case OpCode::div: return {builder().emit(guards(op, 0) ? OpCode::guarded_div : op.code, x)};
      case OpCode::fma:
        return {builder().emit(op.code, {guards(op, 1) ? tamed(x[0], x[1]) : x[0],
                                         guards(op, 0) ? tamed(x[1], x[0]) : x[1], x[2]})};
      default: return copy(op);
    }
  }

 private:
  /// A factor that merely happens to be zero gets no guard, which would hide an honest NaN.
  bool guards(const Op& op, std::size_t factor) const {
    return (op.code == OpCode::guarded_mul && op.attributes.ints[factor] != 0) ||
           variation_.may_be_fixed_at_zero(op.operands[factor]);
  }

  /// `a` and `b` stand for the op's two operands, or elements of them.
  Value* product(const Op& op, Value* a, Value* b) const {
    if (!guards(op, 0) && !guards(op, 1)) return builder().emit(OpCode::mul, {a, b});
    return builder().emit(OpCode::guarded_mul, {a, b},
                          {.ints = {guards(op, 0) ? 1 : 0, guards(op, 1) ? 1 : 0}});
  }

  /// `factor`, or zero if it is not finite and `other` is zero. A product and a sum apart would
  /// round otherwise than the `fma` does.
  Value* tamed(Value* factor, Value* other) const {
    const Expr x(builder(), factor);
    const Expr is_finite = x.apply(OpCode::abs) < x.like(HUGE_VAL).value();
    const Expr counts = x.wrap(other).apply(OpCode::ne, 0.0);
    return select(is_finite | counts.value(), x, x.like(0));
  }

  Value* dot(const Op& op) const {
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    const std::vector<std::int64_t>& transposed = op.attributes.ints;
    const auto entry = [&](std::size_t side, Value* row, Value* column) {
      return b.index(x[side], transposed[side] ? Values{column, row} : Values{row, column});
    };
    const Dim depth = x[0]->type.dims[transposed[0] ? 0 : 1];
    return b.tabulate((*this)(op.result()->type).dims, [&](const Values& at) {
      const auto term = [&](const Values& k) {
        Value* left = entry(0, at[0], k[0]);
        return product(op, left, entry(1, k[0], at[1]));
      };
      return b.tabulate({depth}, term, Combine::sum);
    });
  }

  Value* convolution(const Op& op) const {
    Builder& b = builder();
    const Block* loops = b.region({}, [&](const Values& /*arguments*/) {
      return Values{passes::lower_convolution(b, Convolution::of(op), (*this)(op.operands),
                                              (*this)(op.result()->type))};
    });
    Values varying;
    for (const std::size_t factor : {0, 1}) {
      if (!guards(op, factor)) varying.push_back((*this)(op.operands[factor]));
    }
    return ProductGuard(b, Guarded::all_products, Variation(*loops, varying), derivations_)
        .splice(*loops, {})[0];
  }

  Values call(const Op& op) const {
    const Function& callee = *op.attributes.callee;
    Properties properties = callee.properties();
    properties.is_optimised = false;
    const auto make = [&callee, guarded = guarded_, &derivations = derivations_] {
      Function result =
          rewrite_with<ProductGuard>(callee, guarded, Variation(*callee.body(), {}), derivations);
      result.properties().is_optimised = false;
      return result;
    };
    Attributes attributes = attributes_of(op);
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
