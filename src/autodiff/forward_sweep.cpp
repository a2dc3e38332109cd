#include "autodiff/forward_sweep.h"

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/custom_rules.h"
#include "autodiff/derived_functions.h"
#include "ir/analysis/collectives.h"
#include "ir/loop.h"
#include "ir/ops/rules.h"
#include "support/origin.h"

namespace adjoin::autodiff {

using namespace ir;

using ops::derivative_dtype;
using ops::derivative_type;

ForwardSweep::ForwardSweep(Builder& builder, ValueSet active, Derivations& derivations)
    : ShadowingCloner(builder, std::move(active)),
      arithmetic_(builder, Tangents::Mode::forward),
      derivations_(derivations) {}

void ForwardSweep::seed(const Value* parameter, Value* tangent, bool is_nonzero) {
  if (is_nonzero) arithmetic_.mark_counting(tangent);
  set_shadow(parameter, arithmetic_.sum(shadow_of(parameter), widened(tangent)));
}

Type ForwardSweep::shadow_type(const Type& type) const { return derivative_type(type); }

Value* ForwardSweep::default_shadow(const Value* value) {
  return builder().zeros(shadow_type((*this)(value->type)));
}

void ForwardSweep::note_loop(const Op& copy) { arithmetic_.mark_outputs(copy); }

Values ForwardSweep::rewrite(const Op& op) {
  if (is_loop(op)) return rewrite_loop(op);
  if (op.code == OpCode::branch) return rewrite_branch(op);
  if (op.code == OpCode::call) return rewrite_call(op);
  Values results = copy(op);
  builder().locate(in_phase(builder().where(), Phase::tangent));
  if (is_write(op)) {
    write_tangent(op);
  } else if (op.code == OpCode::collective) {
    send_tangents(op);
  } else if (!results.empty() && is_chosen(op.result())) {
    set_shadow(op.result(), result_tangent(op, results[0]));
  }
  return results;
}

Value* ForwardSweep::widened(Value* tangent) {
  Value* wide = builder().cast_elements(tangent, derivative_dtype(tangent->dtype()));
  if (arithmetic_.counts_everywhere(tangent)) arithmetic_.mark_counting(wide);
  return wide;
}

Value* ForwardSweep::result_tangent(const Op& op, Value* result) {
  if (op.code == OpCode::recall) return shadow_of(op.operands[0]);
  if (info(op).has(linear)) return apply_to_shadows(op)[0];
  const Values operands = (*this)(op.operands);
  const Type type = derivative_type(result->type);
  if (op.code == OpCode::select && shadow_of(op.operands[1]) && shadow_of(op.operands[2])) {
    return builder().emit(OpCode::select,
                          {operands[0], shadow_of(op.operands[1]), shadow_of(op.operands[2])});
  }
  Value* total = nullptr;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Value* tangent = shadow_of(op.operands[k]);
    if (!tangent) continue;
    if (info(op).has(bilinear)) {
      Values factors(2, tangent);
      factors[1 - k] = builder().cast_elements(operands[1 - k], type.dtype);
      Guards guards = guards_of(op.attributes);
      guards[k] |= !arithmetic_.counts_everywhere(tangent);
      const Attributes attributes = with_guards(op.attributes, guards);
      total = arithmetic_.sum(total, builder().emit(op.code, factors, attributes, {type}));
    } else {
      invariant(info(op).partial && type.is_scalar(), "an op has no derivative rule");
      total =
          arithmetic_.sum(total, arithmetic_.through(op, k, tangent, type.dtype, operands, result));
    }
  }
  return total;
}

void ForwardSweep::write_tangent(const Op& op) {
  const bool adds_nothing = op.code == OpCode::acc_add && !shadow_of(op.operands[1]);
  if (is_chosen(op.operands[0]) && !adds_nothing) apply_to_shadows(op);
}

/// A tangent of zero is sent too, since another rank's may not be zero (communication.h).
void ForwardSweep::send_tangents(const Op& op) {
  Values tangents;
  for (const Value* operand : op.operands) {
    if (is_float(operand->dtype())) tangents.push_back(shadow_or_default(operand));
  }
  if (tangents.empty()) return;
  tangents = builder().create(op.code, tangents,
                              CollectiveAttributes{op.as<CollectiveAttributes>().tangent()});
  auto next = tangents.begin();
  for (const Value* result : op.results) {
    Value* tangent = is_float(result->dtype()) ? *next++ : nullptr;
    if (is_chosen(result)) set_shadow(result, tangent);
  }
}

Values ForwardSweep::rewrite_call(const Op& op) {
  DerivativeRequest request{.results = chosen_results(op, 0, op.results.size())};
  Values tangents;
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    if (!shadow_of(op.operands[k])) continue;
    request.parameters.push_back(k);
    tangents.push_back(shadow_of(op.operands[k]));
  }
  const bool writes = std::ranges::any_of(tangents, [](Value* x) { return x->type.is_writable(); });
  const bool is_inactive = tangents.empty() || (request.results.empty() && !writes);
  if (is_inactive && !is_communication(op)) return copy(op);

  const Function& callee = *op.callee();
  const CustomRule& rule = callee.properties().rule;
  if (rule.exists()) check_rule(op, request);
  // A rule that cannot be seen to be linear, such as an iterative solver, is run on the tangents
  // as it is. One that can is differentiated, which drops the work for tangents that are zero.
  const bool runs_rule = rule.jvp ? !has_linear_jvp_rule(callee) : rule.exists();
  Types tangent_types;
  for (const Value* result : pick(op.results, request.results))
    tangent_types.push_back((*this)(runs_rule ? result->type : derivative_type(result->type)));
  Values results = runs_rule ? run_rule(op, request, tangents, tangent_types)
                             : call_derivative(op, request, tangents, tangent_types);
  const std::size_t first = results.size() - request.results.size();
  for (std::size_t k = first; k < results.size(); ++k) results[k] = widened(results[k]);
  take_shadows(op, request.results, results, first);
  results.resize(op.results.size());
  return results;
}

Values ForwardSweep::call(const Op& like, const Function& function, const Values& arguments,
                          const Types& types) {
  return builder().create(
      OpCode::call, arguments,
      CallAttributes{.callee = &function, .types = like.as<CallAttributes>().types}, types);
}

/// This function and `call_derivative` give the call's results first, and their tangents last.
Values ForwardSweep::run_rule(const Op& op, const DerivativeRequest& request, Values tangents,
                              const Types& tangent_types) {
  for (std::size_t k = 0; k < tangents.size(); ++k)
    tangents[k] = builder().cast_elements(tangents[k], op.operands[request.parameters[k]]->dtype());
  const Function& callee = *op.callee();
  const CustomRule& rule = callee.properties().rule;
  Values arguments = (*this)(op.operands);
  if (!rule.jvp) {
    require_linear_rule(op);
    const Values results = call(op, *rule.forward, arguments);
    const Values given = concat(thunk_arguments(callee, arguments, results), tangents);
    return concat(results,
                  call(op, forward_thunk(derivations_, callee, request), given, tangent_types));
  }
  const DerivativeRequest inner = in_terms_of_jvp_rule(builder(), callee, request, arguments, 0);
  for (std::size_t k = 0; k < tangents.size(); ++k) arguments[inner.parameters[k]] = tangents[k];
  const Values results = call(op, *rule.jvp, arguments);
  return concat(results, pick(results, inner.results));
}

Values ForwardSweep::call_derivative(const Op& op, DerivativeRequest request,
                                     const Values& tangents, const Types& tangent_types) {
  const Function* callee = op.callee();
  Values arguments = (*this)(op.operands);
  Types types = result_types(op);
  if (const Function* rule = callee->properties().rule.jvp) {
    request = in_terms_of_jvp_rule(builder(), *callee, request, arguments);
    callee = rule;
    types = info(op).infer(
        {.code = op.code,
         .operands = arguments,
         .attributes = CallAttributes{.callee = rule, .types = op.as<CallAttributes>().types}},
        {});
  }
  types.insert(types.end(), tangent_types.begin(), tangent_types.end());
  return call(op, forward_function(derivations_, *callee, request), concat(arguments, tangents),
              types);
}

}  // namespace adjoin::autodiff
