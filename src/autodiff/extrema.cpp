#include "autodiff/extrema.h"

#include <ranges>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/ops/rules.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

constexpr std::int64_t most_unrolled_terms = 9;
constexpr std::size_t longest_unrolled_term = 48;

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
      if (is_extremum && is_float(result->dtype())) {
        Value* mean = is_short(op) ? mean_of_few_ties(op, k) : mean_of_ties(op, k, result);
        result = builder().emit(OpCode::recall, {builder().cast(mean, result->dtype()), result});
      }
    }
    return results;
  }

 private:
  static bool is_short(const Op& op) {
    const Loop loop(op);
    const std::int64_t count = loop.constant_count().value_or(0);
    return count > 0 && count <= most_unrolled_terms && loop.is_tabulate() && is_pure(op) &&
           count_ops(*loop.body()) <= longest_unrolled_term &&
           !contains(*loop.body(), OpCode::for_loop) && !contains(*loop.body(), OpCode::while_loop);
  }

  /// For a short loop, without branches. With few terms, nearly every one is the extremum in some
  /// SIMD lane, so a branch would not pay.
  Value* mean_of_few_ties(const Op& source, std::size_t k) {
    Builder& b = builder();
    const Loop loop(source);
    const DType wide = ops::derivative_dtype(loop.output(k)->dtype());
    std::vector<Expr> terms;
    for (std::int64_t i = 0; i < loop.constant_count(); ++i)
      terms.push_back(Expr(b, splice(*loop.body(), {b.integer(i)})[k]).cast(wide));
    Expr best = terms[0];
    for (const Expr term : terms | std::views::drop(1))
      best = best.apply(combining_op(loop.combine(k)), term);
    Expr total = best.like(0);
    Expr count = best.like(0);
    for (const Expr term : terms) {
      const Expr is_tie = attains(term, best, loop.combine(k));
      total = total + select(is_tie, term, term.like(0));
      count = count + is_tie.cast(wide);
    }
    return total / count;
  }

  static Expr attains(Expr term, Value* best, Combine combine) {
    const Values order = combine == Combine::max ? Values{term, best} : Values{best, term};
    return ~term.wrap(
        term.builder().emit(OpCode::lt, order, ConditionAttributes{.at_a_kink = true}));
  }

  /// The terms are compared as the loop itself computed them, so that one of them is sure to match.
  /// Only a match is computed again, so the derivative costs little more than finding it.
  Value* mean_of_ties(const Op& source, std::size_t k, Value* extremum) {
    Builder& b = builder();
    const Loop loop(*extremum->op);
    Value* terms = add_output(b.function(), *extremum->op, loop.output(k), Combine::stack);
    const bool can_repeat = Loop(source).is_tabulate() && is_pure(source);
    const auto body = [&](Value* i, const Values&) -> Values {
      const Expr term(b, b.index(terms, {i}));
      const Expr is_tie = attains(term, extremum, loop.combine(k));
      const Values share = b.branch(
          is_tie,
          [&] { return Values{can_repeat ? splice(*source.regions[0], {i})[k] : term.value()}; },
          [&] { return Values{term.like(0)}; });
      return {b.cast(share[0], ops::derivative_dtype(term.dtype())), is_tie.cast(DType::i64)};
    };
    const Values totals = b.for_loop(loop.count(), {}, {Combine::sum, Combine::sum}, body);
    return Expr(b, totals[0]) / b.cast(totals[1], totals[0]->dtype());
  }
};

}  // namespace

Function expand_extrema(const Function& function) {
  return rewrite_with<ExtremaExpander>(function);
}

}  // namespace adjoin::autodiff
