#include "loops/buffers/inliner.h"

#include <limits>

#include "ir/analysis/queries.h"

namespace adjoin::loops {

using namespace ir;

double BufferInliner::inlined_size(const Function& callee) {
  if (callee.properties().may_recurse) return std::numeric_limits<double>::infinity();
  if (const auto known = sizes_.find(&callee); known != sizes_.end()) return known->second;
  double size = 0;
  walk(*callee.body(), [&](const Op& op) {
    size += op.code == OpCode::call_into ? inlined_size(*op.callee()) : 1;
  });
  return sizes_[&callee] = size;
}

Values BufferInliner::rewrite(const Op& op) {
  if (op.code == OpCode::result && results_) {
    return {builder().emit(OpCode::reshape, {(*results_)[op.as<ResultAttributes>().position]}, {},
                           result_types(op))};
  }
  return copy(op);
}

Values BufferInliner::inlined(const Op& call) {
  const Function& callee = *call.callee();
  const Values operands = (*this)(call.operands);
  auto next = operands.begin();
  Values buffers;
  for (const Value* result : callee.results())
    buffers.push_back(result->type.is_scalar() ? nullptr : *next++);
  const Values* outer = std::exchange(results_, &buffers);
  Values scalars = splice(*callee.body(), {next, operands.end()});
  results_ = outer;
  std::erase_if(scalars, [](const Value* value) { return !value->type.is_scalar(); });
  return scalars;
}

}  // namespace adjoin::loops
