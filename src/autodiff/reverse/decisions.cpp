#include "autodiff/reverse/decisions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "autodiff/reverse/recording.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/module.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// A long sum keeps this many running totals, which can run in SIMD lanes.
constexpr std::int64_t interleaved_totals = 32;

/// `total` plus term(0), term(1) and so on, one after another.
Value* add_in_turn(Expr total, Value* count, const std::function<Value*(Expr)>& term) {
  Builder& b = total.builder();
  return b.for_loop(count, {total}, {}, [&](Value* i, const Values& state) -> Values {
    return {Expr(b, state[0]) + b.cast(term(Expr(b, i)), total.dtype())};
  })[0];
}

/// A callee is run again by its caller's reverse, and the root is not. A value is delicate if a
/// decision that is not saved depends on it.
enum class Role : std::uint8_t { root, callee, callee_with_delicate_results };

class SumOrderer {
 public:
  std::optional<Function> run(const Function& root) {
    const ValueSet delicate = delicate_values(root, Role::root);
    bool changes = false;
    walk(*root.body(), [&](const Op& op) {
      changes = changes || (op.code == OpCode::call ? role_of_callee(op, delicate).has_value()
                                                    : !to_fix(op, delicate).empty());
    });
    if (!changes) return std::nullopt;
    Function result = rewrite_with<Rewriter>(root, *this, delicate);
    for (; !queue_.empty(); queue_.pop_front()) {
      const auto [source, role, target] = queue_.front();
      CustomRule& rule = target->properties().rule;
      for (const Function** part : {&rule.jvp, &rule.forward, &rule.backward}) {
        if (*part) *part = &variant(**part, role);
      }
      Module::define(*target,
                     rewrite_with<Rewriter>(*source, *this, delicate_values(*source, role)));
    }
    derivations_.finish();
    return result;
  }

 private:
  class Rewriter : public Cloner {
   public:
    Rewriter(Builder& builder, SumOrderer& orderer, ValueSet delicate)
        : Cloner(builder), orderer_(orderer), delicate_(std::move(delicate)) {}

   protected:
    Values rewrite(const Op& op) override {
      Attributes attributes = op.attributes;
      if (op.code == OpCode::for_loop) return rewrite_loop(op);
      if (op.code == OpCode::call) {
        if (const auto role = orderer_.role_of_callee(op, delicate_))
          std::get<CallAttributes>(attributes).callee = &orderer_.variant(*op.callee(), *role);
      } else if (!to_fix(op, delicate_).empty()) {
        attributes = as_reproducible(attributes);
      }
      if (attributes == op.attributes) return copy(op);
      return builder().create(op.code, (*this)(op.operands), attributes, result_types(op));
    }

   private:
    /// Gives each delicate sum a value that is added up in a fixed order. Its derivative is still
    /// that of the plain sum.
    Values rewrite_loop(const Op& op) {
      Values results = copy(op);
      for (const Value* sum : to_fix(op, delicate_)) {
        Value*& result = results[sum->position()];
        Op& loop = *result->op;
        Value* term = loop.regions[0]->yields[result->position()];
        const Value* count = Loop(loop).count();
        const bool may_vary = count->block && count->block->outer;
        Value* total = may_vary ? sum_as_state(loop, term) : sum_afterwards(op, loop, term);
        result = builder().emit(OpCode::with_value, {result, builder().cast(total, sum->dtype())});
      }
      return results;
    }

    Value* sum_as_state(Op& loop, Value* term) {
      const std::size_t k =
          add_state(builder().function(), loop, builder().constant(DType::f64, 0));
      const Builder::Scope scope(builder(), loop.regions[0]);
      loop.regions[0]->yields[k] =
          Expr(builder(), Loop(loop).state(k)) +
          Expr(builder(), term).apply(OpCode::stop_gradient).cast(DType::f64);
      return Loop(loop).final(k);
    }

    /// Adds up the terms in a second loop, which leaves the first free to run in any order.
    Value* sum_afterwards(const Op& source, Op& loop, Value* term) {
      Builder& b = builder();
      // If the loop only makes the terms, they are computed again here and not stored. The loop
      // itself then serves only the derivative.
      const Block& body = *source.regions[0];
      const bool can_repeat = source.results.size() == 1 && is_pure(source) &&
                              std::ranges::all_of(body.ops, [](const Op* op) {
                                return op->regions.empty() && !is_call(*op);
                              });
      Value* terms = can_repeat ? nullptr : add_output(b.function(), loop, term, Combine::stack);
      const auto at = [&](Value* i) {
        return b.emit(OpCode::stop_gradient, {terms ? b.index(terms, {i}) : splice(body, {i})[0]});
      };
      const Expr count = Expr(b, Loop(loop).count()).apply(OpCode::max, 0);
      const bool is_short =
          Loop(loop).constant_count().value_or(most_f32_terms + 1) <= most_f32_terms;
      const Expr zero(b, b.constant(is_short ? term->dtype() : DType::f64, 0));
      if (Loop(loop).constant_count().value_or(2 * interleaved_totals) < 2 * interleaved_totals)
        return add_in_turn(zero, count, at);
      const Expr rows = count / interleaved_totals;
      Value* totals = b.tabulate({interleaved_totals}, [&](const Values& j) {
        return add_in_turn(zero, rows, [&](Expr i) { return at(i * interleaved_totals + j[0]); });
      });
      for (std::int64_t half = interleaved_totals / 2; half > 0; half /= 2) {
        totals = b.tabulate({half}, [&](const Values& j) -> Value* {
          return Expr(b, b.index(totals, j)) + b.index(totals, {Expr(b, j[0]) + half});
        });
      }
      Value* total = b.index(totals, {b.integer(0)});
      const Expr done = rows * interleaved_totals;
      return add_in_turn(zero.wrap(total), count - done, [&](Expr i) { return at(done + i); });
    }

    SumOrderer& orderer_;
    ValueSet delicate_;
  };

  static Values to_fix(const Op& op, const ValueSet& delicate) {
    Values sums = sums_of(op);
    std::erase_if(sums, [&](const Value* sum) { return !delicate.contains(sum); });
    return sums;
  }

  static const Op& outermost(const Op& op) {
    const Op* outer = &op;
    while (outer->block->owner) outer = outer->block->owner;
    return *outer;
  }

  /// The floats that are computed again and lead to a decision that is not saved.
  ValueSet delicate_values(const Function& function, Role role) {
    const auto runs_again = [&](const Op& op) { return role != Role::root || op.block->owner; };
    Values sinks = role == Role::callee_with_delicate_results ? function.results() : Values();
    walk(*function.body(), [&](const Op& op) {
      if (!runs_again(op)) return;
      const bool is_unsaved =
          op.code == OpCode::call
              ? traits(*op.callee()).decides
              : is_decision(op) && (role != Role::root || !is_cheap_to_save(op, outermost(op)));
      if (is_unsaved) sinks = concat(std::move(sinks), op.operands);
    });
    if (sinks.empty()) return {};
    const FlowGraph graph(*function.body(), [&](const Op& op, const Value* from, const Value*) {
      return is_float(from->dtype()) && (op.code != OpCode::with_value || from == op.operands[1]);
    });
    ValueSet delicate = graph.feeding(sinks);
    std::erase_if(delicate, [&](const Value* x) { return !x->op || !runs_again(*x->op); });
    return delicate;
  }

  std::optional<Role> role_of_callee(const Op& call, const ValueSet& delicate) {
    const Traits callee = traits(*call.callee());
    if (!callee.adds) return std::nullopt;
    if (std::ranges::any_of(call.results, [&](const Value* x) { return delicate.contains(x); }))
      return Role::callee_with_delicate_results;
    return callee.decides ? std::optional(Role::callee) : std::nullopt;
  }

  struct Traits {
    bool decides;
    bool adds;
  };

  Traits traits(const Function& callee) {
    if (const auto found = traits_.find(&callee); found != traits_.end()) return found->second;
    return traits_[&callee] = {leads_to(callee, is_decision),
                               leads_to(callee, [](const Op& op) { return !sums_of(op).empty(); })};
  }

  const Function& variant(const Function& callee, Role role) {
    const std::string key = role == Role::callee ? "ordered" : "all_ordered";
    if (const Function* known = Derivations::find(callee, key)) return *known;
    Function& target = derivations_.declare(callee, key, callee.properties());
    target.properties().is_optimised = false;
    queue_.emplace_back(&callee, role, &target);
    return target;
  }

  Derivations derivations_;
  std::deque<std::tuple<const Function*, Role, Function*>> queue_;
  std::map<const Function*, Traits> traits_;
};

}  // namespace

bool is_decision(const Op& op) {
  if (!info(op).has(elementwise) || !is_float(op.operands[0]->dtype())) return false;
  if (op.code == OpCode::cast) return !is_float(op.result()->dtype());
  const auto is_not_finite = [](const Value* x) {
    return x->is_constant() && !std::isfinite(x->scalar.as_double());
  };
  const auto* condition = op.find<ConditionAttributes>();
  return info(op).has(jumps) && !(condition && condition->at_a_kink) &&
         (op.operands.size() == 1 || op.operands[0] != op.operands[1]) &&
         std::ranges::none_of(op.operands, is_not_finite);
}

Values sums_of(const Op& op) {
  Values sums;
  const bool adds =
      info(op).has(bilinear) || op.code == OpCode::acc_open || op.code == OpCode::routine;
  if (adds && !is_reproducible(op.attributes)) sums = op.results;
  for (std::size_t k = 0; is_loop(op) && k < Loop(op).output_count(); ++k) {
    if (Loop(op).combine(k) == Combine::sum) sums.push_back(Loop(op).combined(k));
  }
  std::erase_if(sums, [](const Value* sum) { return !is_float(sum->dtype()); });
  return sums;
}

std::optional<Function> fix_order_of_sums(const Function& function) {
  return SumOrderer().run(function);
}

}  // namespace adjoin::autodiff
