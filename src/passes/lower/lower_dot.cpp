#include "passes/lower/lower_dot.h"

#include "ir/expr.h"

namespace adjoin::passes {
namespace {

using namespace ir;

class DotTerms {
 public:
  DotTerms(Builder& builder, const DotAttributes& dot, const Values& operands)
      : b_(builder), dot_(dot), operands_(operands) {}

  Dim depth() const { return operands_[0]->type.dims[dot_.transposed[0] ? 0 : 1]; }

  /// Term k of the element `at`. Halves are multiplied in f32.
  Value* term(const Values& at, Value* k) const {
    Value* left = entry(0, at[0], k);
    return b_.product(left, entry(1, k, at[1]), dot_.guards);
  }

 private:
  Value* entry(std::size_t side, Value* row, Value* column) const {
    Value* value = b_.index(operands_[side],
                            dot_.transposed[side] ? Values{column, row} : Values{row, column});
    return is_half(value->dtype()) ? b_.cast(value, DType::f32) : value;
  }

  Builder& b_;
  const DotAttributes& dot_;
  const Values& operands_;
};

}  // namespace

Value* lower_dot(Builder& builder, const DotAttributes& dot, const Values& operands,
                 const Type& result) {
  const DotTerms terms(builder, dot, operands);
  return builder.tabulate(result.dims, [&](const Values& at) {
    const auto term = [&](const Values& k) { return terms.term(at, k[0]); };
    return builder.cast(builder.tabulate({terms.depth()}, term, Combine::sum), result.dtype);
  });
}

Value* guard_dot_afterwards(Builder& builder, const DotAttributes& dot, const Values& operands) {
  DotAttributes plain = dot;
  plain.guards = {};
  Value* product = builder.emit(OpCode::dot, operands, plain);
  const DotTerms terms(builder, dot, operands);
  return builder.tabulate(product->type.dims, [&](const Values& at) {
    const Expr element(builder, builder.index(product, at));
    // The total is loop state, not a sum, so that the vectoriser does not plan for this rare loop.
    const auto add_term = [&](Value* k, const Values& total) -> Values {
      return {Expr(builder, total[0]) + builder.cast(terms.term(at, k), DType::f64)};
    };
    const auto again = [&] {
      Value* zero = builder.constant(DType::f64, 0);
      Value* total = builder.for_loop(builder.size(terms.depth()), {zero}, {}, add_term)[0];
      return Values{builder.cast(total, element.dtype())};
    };
    Value* is_number = builder.emit(OpCode::eq, {element, element},
                                    ConditionAttributes{.at_a_kink = true, .nearly_always = true});
    return builder.branch(is_number, [&] { return Values{element}; }, again)[0];
  });
}

}  // namespace adjoin::passes
