#include "autodiff/rule_tangents.h"

#include <numeric>

#include "autodiff/activity.h"
#include "autodiff/forward.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/ops/rules.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// The requested results, with these values for the requested parameters.
Values call_at(Builder& builder, const Call& call, const DerivativeRequest& request,
               const Values& varied) {
  Values arguments = call.arguments;
  for (std::size_t k = 0; k < varied.size(); ++k) arguments[request.parameters[k]] = varied[k];
  return pick(builder.create(OpCode::call, arguments, call.attributes, call.result_types),
              request.results);
}

/// Throws TraceError, and emits nothing, if the rule gives no forward derivative.
Values tangents_by_rule(Builder& builder, const Call& call, const DerivativeRequest& request,
                        const Values& tangents) {
  const Values varied = pick(call.arguments, request.parameters);
  const Extracted alone = extract_function(*builder.region(
      types_of(varied), [&](const Values& x) { return call_at(builder, call, request, x); }));
  DerivativeRequest all{Positions(varied.size()), Positions(request.results.size())};
  std::iota(all.parameters.begin(), all.parameters.end(), alone.captures.size());
  std::iota(all.results.begin(), all.results.end(), 0);
  const Function derivative = forward_derivative(alone.function, all);
  Values operands = concat(alone.captures, varied);
  for (std::size_t k = 0; k < varied.size(); ++k)
    operands.push_back(builder.cast_elements(tangents[k], varied[k]->dtype()));
  Values results = inline_function(builder, derivative, operands);
  results.erase(results.begin(), results.begin() + std::ssize(request.results));
  for (Value*& x : results) x = builder.cast_elements(x, ops::derivative_dtype(x->dtype()));
  return results;
}

Values tangents_by_difference(Builder& builder, const Call& call, const DerivativeRequest& request,
                              const Values& tangents) {
  const Values varied = pick(call.arguments, request.parameters);
  const auto wide = [&](Value* x, const Values& at) {
    return Expr(builder, builder.index(x, at)).cast(DType::f64);
  };
  // Rounding is noise, which adaptive code would try to resolve, so the move is a long one.
  double move = 1e-6;
  Expr rate(builder, builder.constant(DType::f64, 1e-200));
  for (std::size_t k = 0; k < varied.size(); ++k) {
    if (varied[k]->dtype() != DType::f64) move = 1e-2;
    const auto relative = [&](const Values& at) {
      const Expr size = wide(varied[k], at).apply(OpCode::abs).apply(OpCode::max, 1.0);
      const Expr ratio = wide(tangents[k], at).apply(OpCode::abs) / size;
      return select(ratio < ratio * 2.0, ratio, ratio.like(0)).value();
    };
    rate = rate.apply(OpCode::max, builder.tabulate(varied[k]->type.dims, relative, Combine::max));
  }
  const Expr length = (move / rate).apply(OpCode::stop_gradient);
  // Each element moves in one of two calls, and away from zero, where many domains end.
  const auto results_towards = [&](double side) {
    Values moved;
    for (std::size_t k = 0; k < varied.size(); ++k) {
      moved.push_back(builder.tabulate(varied[k]->type.dims, [&](const Values& at) {
        const Expr x = wide(varied[k], at);
        const Expr change = wide(tangents[k], at) * length * side;
        const Expr outward = select(x < 0.0, -change, change);
        const Expr moves = outward < outward * 2.0;  // It is positive and finite.
        return select(moves, x + change, x).cast(varied[k]->dtype()).value();
      }));
    }
    return call_at(builder, call, request, moved);
  };
  const Values ahead = results_towards(1);
  const Values behind = results_towards(-1);
  Values results;
  for (std::size_t k = 0; k < ahead.size(); ++k) {
    results.push_back(builder.tabulate(ahead[k]->type.dims, [&](const Values& at) {
      const Expr slope = (wide(ahead[k], at) - wide(behind[k], at)) / length;
      return slope.cast(ops::derivative_dtype(ahead[k]->dtype())).value();
    }));
  }
  return results;
}

}  // namespace

Values tangents_of_call(Builder& builder, const Call& call, const DerivativeRequest& request,
                        const Values& tangents) {
  try {
    return tangents_by_rule(builder, call, request, tangents);
  } catch (const TraceError&) {
    return tangents_by_difference(builder, call, request, tangents);
  }
}

}  // namespace adjoin::autodiff
