#include "autodiff/reverse/reverse_calls.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/custom_rules.h"
#include "autodiff/derived_functions.h"
#include "ir/analysis/collectives.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

void add_all(ScopedCotangents& cotangents, const Values& receivers, const Values& totals) {
  for (std::size_t k = 0; k < totals.size(); ++k) {
    const DType dtype = ops::derivative_dtype(receivers[k]->dtype());
    cotangents.add(receivers[k], cotangents.builder().cast_elements(totals[k], dtype));
  }
}

void use_backward_rule(Op& call, DerivativeRequest request, Values seeds,
                       ScopedCotangents& cotangents, Derivations& derivations) {
  Builder& builder = cotangents.builder();
  const Function& callee = *call.callee();
  call.as<CallAttributes>().callee = callee.properties().rule.forward;
  const Types types = info(call).infer(call, {});
  for (std::size_t k = call.results.size(); k < types.size(); ++k)
    builder.function().new_result(&call, types[k]);

  request.seeds_are_nonzero =
      std::ranges::all_of(seeds, [&](const Value* x) { return cotangents.counts_everywhere(x); });
  for (std::size_t k = 0; k < seeds.size(); ++k)
    seeds[k] = builder.cast_elements(seeds[k], call.results[request.results[k]]->dtype());
  const Values receivers = pick(call.operands, request.parameters);
  const Values totals = builder.create(
      OpCode::call, concat(thunk_arguments(callee, call.operands, call.results), seeds),
      CallAttributes{.callee = &backward_thunk(derivations, callee, request),
                     .types = call.as<CallAttributes>().types},
      types_of(receivers));
  add_all(cotangents, receivers, totals);
}

/// The cotangent of an array that is updated in place is itself updated in place, and handed on.
bool is_best_returned(const Function& callee, std::size_t position, const Value* argument,
                      ScopedCotangents& cotangents) {
  return std::ranges::any_of(callee.properties().overwrites, [&](const Overwrite& overwrite) {
    return overwrite.parameter == position &&
           (overwrite.result || cotangents.can_take_whole(argument));
  });
}

}  // namespace

void reverse_call(Op& call, bool is_frequent, ScopedCotangents& cotangents,
                  Derivations& derivations) {
  Builder& builder = cotangents.builder();
  DerivativeRequest request;
  Values seeds;
  for (std::size_t k = 0; k < call.results.size(); ++k) {
    Value* total = cotangents.total(call.results[k]);
    if (!total) continue;
    request.results.push_back(k);
    seeds.push_back(total);
  }
  bool has_seed = !seeds.empty();
  for (std::size_t k = 0; k < call.operands.size(); ++k) {
    Value* operand = call.operands[k];
    if (!cotangents.wants(operand) || (operand->type.is_writable() && !cotangents.total(operand)))
      continue;
    request.parameters.push_back(k);
    has_seed |= operand->type.is_writable();
  }
  if ((!has_seed || request.parameters.empty()) && !is_communication(call)) return;

  const Function* callee = call.callee();
  const CustomRule& rule = callee->properties().rule;
  if (rule.exists()) check_rule(call, request);
  if (rule.backward) {
    use_backward_rule(call, request, seeds, cotangents, derivations);
    return;
  }
  const Values receivers = pick(call.operands, request.parameters);
  Values arguments = call.operands;
  if (rule.jvp) {
    require_linear_rule(call);
    request = in_terms_of_jvp_rule(builder, *callee, request, arguments);
    callee = rule.jvp;
  }
  Values needed;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (is_needed_in_reverse(*callee, k, arguments[k])) needed.push_back(arguments[k]);
  }
  arguments = concat(needed, seeds);
  Values whole;
  Types whole_types;
  ArrayCotangents arrays;
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    Value* receiver = receivers[k];
    const std::size_t position = request.parameters[k];
    const DType dtype = ops::derivative_dtype(receiver->dtype());
    if (receiver->type.is_writable()) {
      Value* total = cotangents.total(receiver);
      if (receiver->type.kind == Kind::tape) arguments.push_back(builder.size(total->type.dims[0]));
      arguments.push_back(total);
    } else if (receiver->type.is_scalar() ||
               is_best_returned(*callee, position, receiver, cotangents)) {
      whole.push_back(receiver);
      whole_types.push_back(receiver->type.with(dtype));
      if (receiver->type.is_array()) arrays.returned.push_back(position);
    } else {
      const bool is_long = is_frequent || callee->properties().may_recurse;
      arguments.push_back(cotangents.accumulator_of(receiver, is_long));
      if (arguments.back()->dtype() != dtype) arrays.in_f64.push_back(position);
    }
  }
  const Function& backward = backward_function(derivations, *callee, request, arrays);
  add_all(
      cotangents, whole,
      builder.create(OpCode::call, arguments,
                     CallAttributes{.callee = &backward, .types = call.as<CallAttributes>().types},
                     whole_types));
}

}  // namespace adjoin::autodiff
