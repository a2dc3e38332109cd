#include "autodiff/reverse/in_place.h"

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

constexpr std::int64_t always_saved_size = 16;

bool passes_array_on(const Op& op, const Value* from, const Value* to) {
  if (op.code == OpCode::recall) return from == op.operands[1];
  if (op.code == OpCode::call && to->op == &op) return updated_array(to) == from;
  return !to->type.is_scalar() && !reads_values(op);
}

}  // namespace

bool is_too_large_to_save(const Type& type, double work) {
  const auto size = type.constant_size();
  return !size || (*size > always_saved_size && 2 * static_cast<double>(*size) > work);
}

bool reads_values(const Op& op) {
  if (!op.regions.empty() || info(op).has(elementwise) || op.code == OpCode::recall) return false;
  return op.code == OpCode::index || !info(op).has(linear);
}

FlowGraph array_forms(const Block& block) { return {block, passes_array_on}; }

ValueSet arrays_updated_in_place(const Op& op) {
  const Loop loop(op);
  if (loop.state_count() == 0) return {};
  const double work = estimate_work(*loop.body());
  Values states;
  for (std::size_t k = 0; k < loop.state_count(); ++k) {
    if (!is_too_large_to_save(loop.state(k)->type, work)) continue;
    const Value* origin = update_root(loop.next(k), *loop.body());
    const bool is_rebuilt = origin->op && origin->block == loop.body();
    if (!is_rebuilt) states.push_back(loop.state(k));
  }
  if (states.empty()) return {};
  const FlowGraph graph = array_forms(*loop.body());
  // An array that is updated in place can become the next value of other state, as in a swap. That
  // state is then updated in place too.
  for (;;) {
    ValueSet arrays = graph.made_from(states);
    const std::size_t known = states.size();
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      if (arrays.contains(loop.next(k)) && !arrays.contains(loop.state(k)) &&
          update_root(loop.next(k), *loop.body())->op == nullptr) {
        states.push_back(loop.state(k));
      }
    }
    if (states.size() == known) return arrays;
  }
}

}  // namespace adjoin::autodiff
