#include "transforms/extrema.h"

#include "ir/analysis.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "transforms/tangents.h"

namespace adjoin::transforms {
namespace {

using namespace ir;

class ExtremaExpander : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    Values results = copy(op);
    if (op.code != OpCode::for_loop) return results;
    const Loop loop(op);
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const bool is_extremum = loop.combine(k) == Combine::max || loop.combine(k) == Combine::min;
      Value*& result = results[loop.state_count() + k];
      if (is_extremum && is_float(result->dtype())) result = mean_of_ties(op, k, result);
    }
    return results;
  }

 private:
  /// The terms are compared as the loop itself computed them, so that one of them is sure to match.
  /// Only a match is computed again, so the derivative costs little more than finding it.
  Value* mean_of_ties(const Op& source, std::size_t k, Value* extremum) {
    Builder& b = builder();
    const Loop loop(*extremum->op);
    Value* terms = add_output(b.function(), *extremum->op, loop.output(k), Combine::stack);
    const bool can_repeat = Loop(source).is_tabulate() && is_pure(source);
    const auto body = [&](Value* i, const Values&) -> Values {
      const Expr term(b, b.index(terms, {i}));
      const Expr best(b, extremum);
      const Values order =
          loop.combine(k) == Combine::max ? Values{term, best} : Values{best, term};
      const Expr is_tie = ~term.wrap(b.emit(OpCode::lt, order, {.ints = {at_a_kink}}));
      const Values share = b.branch(
          is_tie,
          [&] { return Values{can_repeat ? splice(*source.regions[0], {i})[k] : term.value()}; },
          [&] { return Values{term.like(0)}; });
      return {b.cast(share[0], Tangents::sum_type(term.dtype())), is_tie.cast(DType::i64)};
    };
    const Values totals = b.for_loop(loop.count(), {}, {Combine::sum, Combine::sum}, body);
    Value* mean = Expr(b, totals[0]) / b.cast(totals[1], totals[0]->dtype());
    return b.emit(OpCode::recall, {b.cast(mean, extremum->dtype()), extremum});
  }
};

}  // namespace

Function expand_extrema(const Function& function) {
  return rewrite_with<ExtremaExpander>(function);
}

}  // namespace adjoin::transforms
