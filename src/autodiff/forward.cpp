#include "autodiff/forward.h"

#include "autodiff/activity.h"
#include "autodiff/derived_functions.h"
#include "autodiff/extrema.h"
#include "autodiff/forward_sweep.h"
#include "autodiff/kinks.h"
#include "ir/ops/rules.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

using ops::derivative_type;

/// `type_of_tangent` gives the type of each tangent parameter and result from that of its value.
Function differentiate(const Function& function, const DerivativeRequest& request,
                       Type (*type_of_tangent)(const Type&), Derivations& derivations) {
  const Function source = expand_extrema(expand_kinks(function));
  Function result = empty_like(source);
  Builder builder(result, {});
  ForwardSweep sweep(builder, active_values(source, request), derivations);
  for (const Value* parameter : source.parameters())
    sweep.bind(parameter, result.add_argument(result.body(), sweep(parameter->type)));
  for (const Value* parameter : pick(source.parameters(), request.parameters)) {
    Value* seed = result.add_argument(result.body(), type_of_tangent(sweep(parameter->type)));
    sweep.seed(parameter, seed, request.seeds_are_nonzero);
  }
  Values yields = sweep.splice(*source.body(), sweep(source.parameters()));
  for (const Value* value : pick(source.results(), request.results)) {
    yields.push_back(
        builder.cast_elements(sweep.shadow_or_default(value), type_of_tangent(value->type).dtype));
  }
  result.body()->yields = std::move(yields);
  return result;
}

}  // namespace

const Function& forward_function(Derivations& derivations, const Function& callee,
                                 const DerivativeRequest& request) {
  return derivations.request(callee, derivative_key("jvp", request), derived_properties(callee),
                             [&callee, request, &derivations] {
                               return differentiate(callee, request, derivative_type, derivations);
                             });
}

Function forward_derivative(const Function& function, const DerivativeRequest& request) {
  Derivations derivations;
  Function result =
      differentiate(function, request, [](const Type& type) { return type; }, derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::autodiff
