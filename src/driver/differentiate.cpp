#include "driver/differentiate.h"

#include "autodiff/forward.h"
#include "autodiff/masks.h"
#include "autodiff/probes.h"
#include "driver/pipeline.h"
#include "driver/runner.h"
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"

namespace adjoin::driver {
namespace {

using ir::Function;

Function simplified(const Function& function) {
  return run_on_copy(pass_named("simplify"), function);
}

/// The last `seeds` parameters are tangents or cotangents.
Function with_masks(const Function& function, std::size_t seeds) {
  return optimise(run_on_copy(pass_named("resolve-masks"), optimise(function), {.seeds = seeds}));
}

/// Drops the residuals that turned out not to be needed, from both halves.
void drop_unused_residuals(autodiff::ReverseDerivative& derivative, std::size_t residual_count) {
  ir::Values& parameters = derivative.backward.body()->arguments;
  ir::Values& results = derivative.forward.body()->yields;
  const ir::Values all_parameters = std::exchange(parameters, {});
  const ir::Values used_in_body = ir::free_values(*derivative.backward.body());
  ir::ValueSet used(used_in_body.begin(), used_in_body.end());
  const std::size_t first_residual = results.size() - residual_count;
  parameters = all_parameters;
  for (std::size_t k = parameters.size(); k-- > 0;) {
    if (k >= residual_count || used.contains(parameters[k])) {
      ir::for_each_size(parameters[k]->type, [&](const ir::Value* size) { used.insert(size); });
      continue;
    }
    parameters.erase(parameters.begin() + static_cast<std::ptrdiff_t>(k));
    results.erase(results.begin() + static_cast<std::ptrdiff_t>(first_residual + k));
  }
}

/// `prepare_for_derivative`, with the probes answered for this derivative.
Function prepare_with_probes(const Function& function, const autodiff::DerivativeRequest& request) {
  Function prepared = prepare_for_derivative(function);
  if (!autodiff::has_probes(prepared)) return prepared;
  watch("probes", prepared,
        [&] { prepared = autodiff::answer_probes(prepared, request.parameters); });
  return prepare_for_derivative(prepared);
}

}  // namespace

Function prepare_for_derivative(const Function& function) {
  const auto lock = lock_modules(function);
  Function optimised = optimise(function);
  return autodiff::asks_for_masks(optimised) ? with_masks(optimised, 0) : std::move(optimised);
}

Function differentiate_forward(const Function& function, const autodiff::DerivativeRequest& request,
                               std::int64_t directions) {
  const auto lock = lock_modules(function);
  Function current = prepare_with_probes(function, request);
  // Each round asks for the first results alone, so it leaves the earlier tangents as they are.
  for (std::int64_t round = 0; round < directions; ++round) {
    if (round > 0) current = prepare_for_derivative(current);
    watch("jvp", current, [&] { current = autodiff::forward_derivative(current, request); });
    current = simplified(current);
    if (autodiff::needs_masks_now(current))
      current = with_masks(current, request.parameters.size());
  }
  return current;
}

autodiff::ReverseDerivative differentiate_reverse(const Function& function,
                                                  const autodiff::DerivativeRequest& request) {
  const auto lock = lock_modules(function);
  Function primal = prepare_with_probes(function, request);
  if (run_in_place(pass_named("order-sums"), primal)) primal = optimise(primal);
  autodiff::ReverseDerivative derivative;
  watch("vjp", derivative.backward,
        [&] { derivative = autodiff::reverse_derivative(primal, request); });
  // The callees' reverses, too, hold dead code that cannot run.
  derivative.backward = ir::callees(derivative.backward).empty() ? simplified(derivative.backward)
                                                                 : optimise(derivative.backward);
  if (autodiff::needs_masks_now(derivative.backward))
    derivative.backward = with_masks(derivative.backward, request.results.size());
  drop_unused_residuals(derivative, derivative.forward.results().size() - primal.results().size());
  derivative.forward = simplified(derivative.forward);
  return derivative;
}

}  // namespace adjoin::driver
