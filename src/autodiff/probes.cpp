#include "autodiff/probes.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/extrema.h"
#include "autodiff/forward_sweep.h"
#include "autodiff/kinks.h"
#include "autodiff/rule_tangents.h"
#include "ir/analysis/collectives.h"
#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/ops/rules.h"
#include "support/origin.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

bool is_probe(const Op& op) { return op.code == OpCode::stop_gradient && op.operands.size() == 2; }

bool is_product(const Op& op) {
  return (op.code == OpCode::mul || op.code == OpCode::fma || op.code == OpCode::div) &&
         !is_half(op.result()->dtype());
}

bool has_rule(const Op& op) {
  return op.code == OpCode::call && op.callee()->properties().rule.exists();
}

/// A rule stands for its function's derivative, so the probes within that function are left alone.
bool calls_probes(const Op& op) {
  return op.code == OpCode::call && !has_rule(op) && has_probes(*op.callee());
}

/// Other ranks may have no probes, and so send no tangents. What they send gets a direction of its
/// own.
bool receives(const Op& op) { return is_communication(op) && !calls_probes(op); }

bool carries_probe(const Op& op, const Value* from, const Value* to) {
  if (is_probe(op)) return from == op.operands[0] && is_float(from->dtype());
  return op.code != OpCode::callback && op.code != OpCode::routine && !receives(op) &&
         carries_derivative(op, from, to);
}

/// The values on the way from the requested parameters to a probe or to a requested result.
ValueSet probed_values(const Function& function, const DerivativeRequest& request) {
  Values sources = pick(function.parameters(), request.parameters);
  Values sinks = pick(function.results(), request.results);
  std::ranges::copy_if(sources, std::back_inserter(sinks),
                       [](const Value* x) { return x->type.is_writable(); });
  walk(*function.body(), [&](const Op& op) {
    if (is_probe(op)) sinks.push_back(op.operands[1]);
    if (calls_probes(op)) {
      std::ranges::copy_if(op.operands, std::back_inserter(sinks),
                           [](const Value* x) { return !x->type.is_writable(); });
    }
    if (!is_communication(op)) return;
    std::ranges::copy_if(op.results, std::back_inserter(sources),
                         [](const Value* x) { return is_float(x->dtype()); });
  });
  const FlowGraph graph(*function.body(), carries_probe);
  ValueSet probed = graph.made_from(sources);
  const ValueSet useful = graph.feeding(sinks);
  std::erase_if(probed, [&](const Value* value) { return !useful.contains(value); });
  return probed;
}

/// Each element is between a half and one and a half times that of `x`, or of 1 if that is larger.
/// They are irregular, so that no symmetry of the function hides a mode from them.
Value* irregular_direction(Builder& builder, Value* x, std::size_t salt) {
  return builder.tabulate(x->type.dims, [&](const Values& indices) {
    Expr hash(builder, builder.integer(static_cast<std::int64_t>(salt) + 1));
    for (Value* index : indices) hash = (hash * 1009) + index;
    hash = hash & 0xfffff;
    hash = ((hash * hash * 40503) + (hash * 25033)) & 0xffff;
    const DType dtype = ops::derivative_dtype(x->dtype());
    const Expr size = Expr(builder, builder.index(x, indices))
                          .apply(OpCode::stop_gradient)
                          .cast(dtype)
                          .apply(OpCode::abs);
    const Expr is_large = (size.like(1) < size) & (size < size * 2.0);
    const Expr factor = (hash.cast(DType::f64) * 0x1p-16) + 0.5;
    return (select(is_large, size, size.like(1)) * factor.cast(dtype)).value();
  });
}

const Function& probed_function(Derivations& derivations, const Function& callee,
                                const DerivativeRequest& request);

class ProbeSweep : public ForwardSweep {
 public:
  using ForwardSweep::ForwardSweep;

  /// Gives `value`, whose copy is `copy`, a direction.
  void start_at(const Value* value, Value* copy, std::size_t salt) {
    if (is_chosen(value)) seed(value, irregular_direction(builder(), copy, salt), true);
  }

 protected:
  Values rewrite(const Op& op) override {
    if (is_probe(op)) return {answer(op)};
    if (receives(op)) {
      const Values results = copy(op);
      for (std::size_t k = 0; k < results.size(); ++k) start_at(op.results[k], results[k], k);
      return results;
    }
    if (is_product(op) && is_chosen(op.result())) return {with_plain_tangent(op)};
    if (op.code != OpCode::call) return ForwardSweep::rewrite(op);
    DerivativeRequest request{.results = chosen_results(op, 0, op.results.size())};
    Values tangents;
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (!shadow_of(op.operands[k])) continue;
      request.parameters.push_back(k);
      tangents.push_back(shadow_of(op.operands[k]));
    }
    const bool writes =
        std::ranges::any_of(tangents, [](Value* x) { return x->type.is_writable(); });
    const bool is_needed = !request.results.empty() || writes || calls_probes(op);
    if (!is_needed || (tangents.empty() && !is_communication(op))) return copy(op);
    return has_rule(op) ? beside_rule(op, request, tangents) : through_call(op, request, tangents);
  }

 private:
  Value* answer(const Op& op) {
    const Values x = (*this)(op.operands);
    if (is_chosen(op.result())) set_shadow(op.result(), shadow_of(op.operands[0]));
    Value* tangent = shadow_of(op.operands[1]);
    if (!tangent) return copy(op)[0];
    if (x[0]->dtype() == DType::boolean) return builder().constant(Scalar::from_bool(true));
    const Expr change = Expr(builder(), tangent).cast(x[0]->dtype());
    return (change + x[0]).apply(OpCode::stop_gradient, change + x[1]);
  }

  /// A guard matters here only if a value is infinite, and a probe needs no last bit. So this has
  /// no guards, and divides by an inverse that others can share.
  Value* with_plain_tangent(const Op& op) {
    Builder& b = builder();
    const Values x = (*this)(op.operands);
    Value* result = copy(op)[0];
    b.locate(in_phase(b.where(), Phase::tangent));
    Value* total = op.code == OpCode::fma ? shadow_of(op.operands[2]) : nullptr;
    const auto add_product = [&](Value* tangent, Value* factor) {
      if (!tangent) return;
      total = total ? b.emit(OpCode::fma, {tangent, factor, total})
                    : b.emit(OpCode::mul, {tangent, factor});
    };
    if (op.code == OpCode::div) {
      total = shadow_of(op.operands[0]);
      add_product(shadow_of(op.operands[1]), -Expr(b, result));
      if (total) total = Expr(b, total) * (1.0 / Expr(b, x[1]));
    } else {
      add_product(shadow_of(op.operands[1]), x[0]);
      add_product(shadow_of(op.operands[0]), x[1]);
    }
    set_shadow(op.result(), total);
    return result;
  }

  /// The call itself stays, since the derivative that follows needs its rule.
  Values beside_rule(const Op& op, const DerivativeRequest& request, const Values& tangents) {
    const Values results = copy(op);
    const Call site{op.as<CallAttributes>(), (*this)(op.operands), types_of(results)};
    Values shadows = tangents_of_call(builder(), site, request, tangents);
    take_shadows(op, request.results, shadows, 0);
    return results;
  }

  Values through_call(const Op& op, const DerivativeRequest& request, Values tangents) {
    // To activity analysis, each result of a call depends on each argument.
    for (Value*& tangent : tangents) {
      if (tangent->type.is_writable()) continue;
      tangent =
          builder().emit(OpCode::stop_gradient, {tangent, builder().constant(tangent->dtype(), 0)});
    }
    Types types = result_types(op);
    for (const Value* result : pick(op.results, request.results))
      types.push_back(shadow_type((*this)(result->type)));
    Values results = call(op, probed_function(derivations(), *op.callee(), request),
                          concat((*this)(op.operands), tangents), types);
    take_shadows(op, request.results, results, op.results.size());
    return results;
  }
};

/// A callee takes tangents and gives them, as its forward derivative does. The root makes its own.
Function with_probes_answered(const Function& function, const DerivativeRequest& request,
                              bool is_root, Derivations& derivations) {
  const Function source = expand_extrema(expand_kinks(function));
  Function result = empty_like(source);
  Builder builder(result, {});
  ProbeSweep sweep(builder, probed_values(source, request), derivations);
  for (const Value* parameter : source.parameters())
    sweep.bind(parameter, result.add_argument(result.body(), sweep(parameter->type)));
  std::size_t salt = 0;
  for (Value* parameter : pick(source.parameters(), request.parameters)) {
    if (is_root) {
      sweep.start_at(parameter, sweep(parameter), salt++);
    } else {
      const Type type = ops::derivative_type(sweep(parameter->type));
      sweep.seed(parameter, result.add_argument(result.body(), type), false);
    }
  }
  Values yields = sweep.splice(*source.body(), sweep(source.parameters()));
  for (const Value* value : pick(source.results(), request.results))
    yields.push_back(sweep.shadow_or_default(value));
  result.body()->yields = std::move(yields);
  return result;
}

const Function& probed_function(Derivations& derivations, const Function& callee,
                                const DerivativeRequest& request) {
  return derivations.request(callee, derivative_key("probed", request), derived_properties(callee),
                             [&callee, request, &derivations] {
                               return with_probes_answered(callee, request, false, derivations);
                             });
}

}  // namespace

bool has_probes(const Function& function) { return leads_to(function, is_probe); }

Function answer_probes(const Function& function, const Positions& parameters) {
  Derivations derivations;
  Function result = with_probes_answered(function, {.parameters = parameters}, true, derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::autodiff
