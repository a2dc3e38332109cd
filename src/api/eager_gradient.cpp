#include "api/eager_gradient.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "driver/differentiate.h"
#include "ir/cloner.h"
#include "trace/eager/program.h"

namespace adjoin::trace {
namespace {

ir::Function gradient_and_results(const ir::Function& function,
                                  const autodiff::DerivativeRequest& request) {
  autodiff::ReverseDerivative derivative = driver::differentiate_reverse(function, request);
  ir::Function whole = std::move(derivative.forward);
  whole.properties() = {};
  ir::Builder builder(whole, here());
  const auto split = whole.results().begin() + std::ssize(function.results());
  const ir::Values results(whole.results().begin(), split);
  const ir::Values operands =
      ir::concat({split, whole.results().end()}, {builder.constant(results[0]->dtype(), 1)});
  whole.body()->yields =
      ir::concat(ir::inline_function(builder, derivative.backward, operands), results);
  return whole;
}

}  // namespace

std::optional<ir::Values> run_gradient(Trace& trace, const Closure& closure,
                                       const autodiff::DerivativeRequest& request) {
  if (trace.is_bound_for_gpu() || is_checking_nans() || !trace.function().body()->ops.empty() ||
      !std::ranges::all_of(closure.operands, &ir::Value::is_constant))
    return std::nullopt;
  const Survey survey(closure.function);
  if (!survey.is_repeatable) return std::nullopt;
  const auto derive = [&](const ir::Function& lifted, std::size_t first) {
    autodiff::DerivativeRequest shifted = request;
    for (std::size_t& parameter : shifted.parameters) parameter += first;
    return gradient_and_results(lifted, shifted);
  };
  const Derivation gradient{fmt::format("{} {}", request.parameters, request.results), derive};
  const BoundProgram bound = program_for(closure.function, survey, trace.modules(), &gradient);
  ir::Tensors arguments;
  for (const ir::Value* operand : closure.operands)
    arguments.push_back(operand->tensor ? *operand->tensor : ir::Tensor(operand->scalar));
  ir::Values values;
  try {
    for (const ir::Tensor& result : bound.run(arguments))
      values.push_back(trace.function().constant(owned(result)));
  } catch (const Error&) {
    if (bound.is_new && !survey.is_small(true)) throw;
    return std::nullopt;
  }
  return values;
}

}  // namespace adjoin::trace
