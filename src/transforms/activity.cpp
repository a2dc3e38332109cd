#include "transforms/activity.h"

#include "ir/analysis.h"
#include "ir/op_info.h"

namespace adjoin::transforms {
namespace {

using namespace ir;

bool carries_derivative(const Op& op, const Value* from, const Value* to) {
  if (!is_float(from->dtype()) || !is_float(to->dtype())) return false;
  if (op.code == OpCode::recall) return from == op.operands[0];
  return !info(op).evaluate_scalar || info(op).partial;
}

}  // namespace

Values pick(const Values& values, const std::vector<std::size_t>& positions) {
  Values picked;
  picked.reserve(positions.size());
  for (const std::size_t position : positions) picked.push_back(values.at(position));
  return picked;
}

ValueSet active_values(const Function& function, const DerivativeRequest& request) {
  const FlowGraph graph(*function.body(), carries_derivative);
  ValueSet active = graph.made_from(pick(function.parameters(), request.parameters));
  const ValueSet useful = graph.feeding(pick(function.results(), request.results));
  std::erase_if(active, [&](const Value* value) { return !useful.contains(value); });

  walk(*function.body(), [&](const Op& op) {
    for (const Value* result : op.results) {
      if (op.code != OpCode::callback || !active.contains(result)) continue;
      fail(ErrorKind::trace, op.where,
           "cannot differentiate through io_callback: its result is used, and its arguments depend "
           "on what is differentiated; pass them through stop_gradient to treat it as a constant");
    }
  });
  return active;
}

}  // namespace adjoin::transforms
