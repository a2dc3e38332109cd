#include "transforms/reverse_calls.h"

#include <algorithm>

#include "ir/collective.h"
#include "ir/op_info.h"
#include "transforms/activity.h"
#include "transforms/custom_rules.h"
#include "transforms/derived_functions.h"

namespace adjoin::transforms {
namespace {

using namespace ir;

void use_backward_rule(Op& call, const DerivativeRequest& request, const Values& seeds,
                       ScopedCotangents& cotangents, Derivations& derivations) {
  Builder& builder = cotangents.builder();
  const Function& callee = *call.attributes.callee;
  call.attributes.callee = callee.properties().rule.forward;
  const Types types = info(call).infer(call, {});
  for (std::size_t k = call.results.size(); k < types.size(); ++k)
    builder.function().new_result(&call, types[k]);

  const Values receivers = pick(call.operands, request.parameters);
  const Values totals = builder.create(
      OpCode::call, concat(thunk_arguments(callee, call.operands, call.results), seeds),
      {.callee = &backward_thunk(derivations, callee, request), .types = call.attributes.types},
      types_of(receivers));
  for (std::size_t k = 0; k < totals.size(); ++k) cotangents.add(receivers[k], totals[k]);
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

void reverse_call(Op& call, ScopedCotangents& cotangents, Derivations& derivations) {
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

  const Function* callee = call.attributes.callee;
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
  Positions returned;
  for (std::size_t k = 0; k < receivers.size(); ++k) {
    Value* receiver = receivers[k];
    if (receiver->type.is_scalar()) {
      whole.push_back(receiver);
    } else if (is_best_returned(*callee, request.parameters[k], receiver, cotangents)) {
      whole.push_back(receiver);
      returned.push_back(request.parameters[k]);
    } else if (receiver->type.is_array()) {
      arguments.push_back(cotangents.accumulator_of(receiver));
    } else {
      Value* total = cotangents.total(receiver);
      if (receiver->type.kind == Kind::tape) arguments.push_back(builder.size(total->type.dims[0]));
      arguments.push_back(total);
    }
  }
  const Values totals =
      builder.create(OpCode::call, arguments,
                     {.callee = &backward_function(derivations, *callee, request, returned),
                      .types = call.attributes.types},
                     types_of(whole));
  for (std::size_t k = 0; k < totals.size(); ++k) cotangents.add(whole[k], totals[k]);
}

}  // namespace adjoin::transforms
