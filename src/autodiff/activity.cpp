#include "autodiff/activity.h"

#include <fmt/ranges.h>

#include "autodiff/communication.h"
#include "ir/analysis/callbacks.h"
#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {

using namespace ir;

bool carries_derivative(const Op& op, const Value* from, const Value* to) {
  if (!is_float(from->dtype()) || !is_float(to->dtype())) return false;
  if (is_call(op) && from->type.is_writable()) return false;  // A callee cannot read it.
  if (op.code == OpCode::recall) return from == op.operands[0];
  return !info(op).evaluate_scalar || info(op).partial;
}

Values pick(const Values& values, const std::vector<std::size_t>& positions) {
  Values picked;
  picked.reserve(positions.size());
  for (const std::size_t position : positions) picked.push_back(values.at(position));
  return picked;
}

std::string derivative_key(std::string_view mode, const DerivativeRequest& request) {
  return fmt::format("{}_p{}_r{}", mode, fmt::join(request.parameters, "_"),
                     fmt::join(request.results, "_"));
}

Properties derived_properties(const Function& origin) {
  const Properties& given = origin.properties();
  return {.type_parameters = given.type_parameters,
          // A replay is pure because its collectives never run, but its reverse does run their
          // transposes.
          .is_pure = given.is_pure && !given.communicates,
          .is_checkpoint = given.is_checkpoint,
          .leads_to_reverse_rule = meets_reverse_rule(origin),
          .communicates = given.communicates};
}

ValueSet active_values(const Function& function, const DerivativeRequest& request) {
  return active_values(*function.body(), pick(function.parameters(), request.parameters),
                       pick(function.results(), request.results));
}

ValueSet active_values(const Block& block, const Values& sources, Values sinks) {
  for (Value* source : sources) {
    if (source->type.is_writable()) sinks.push_back(source);
  }
  const FlowGraph graph(block, carries_derivative);
  const Communication communication(block);
  ValueSet active = graph.made_from(concat(sources, communication.received()));
  const ValueSet useful = graph.feeding(concat(sinks, communication.sent()));
  std::erase_if(active, [&](const Value* value) { return !useful.contains(value); });

  walk(block, [&](const Op& op) {
    for (const Value* result : op.results) {
      if (op.code == OpCode::routine && active.contains(result)) {
        fail(ErrorKind::trace, op.where,
             "the routine '{}' has no derivative; call it from a function with a custom rule",
             op.as<RoutineAttributes>().name);
      }
      if (op.code != OpCode::callback || !active.contains(result)) continue;
      fail(ErrorKind::trace, op.where,
           "cannot differentiate through {}: its result is used, and its arguments depend on what "
           "is differentiated; pass them through stop_gradient to treat it as a constant{}",
           op.as<CallbackAttributes>().name,
           is_pure_callback(op) ? ", or give it a rule with custom_jvp or custom_vjp" : "");
    }
  });
  return active;
}

}  // namespace adjoin::autodiff
