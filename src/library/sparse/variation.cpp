#include "library/sparse/variation.h"

#include <algorithm>

#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::library {

using namespace ir;

Variation::Variation(const Block& block, const Values& varying) {
  varying_.insert(varying.begin(), varying.end());
  follow(block);
}

bool Variation::may_be_fixed_at_zero(const Value* value) const {
  return value->is_scalar_constant() ? value->scalar.as_double() == 0 : !varying_.contains(value);
}

void Variation::follow(const Block& block) {
  for (const Op* op : block.ops) {
    for (const Block* region : op->regions) follow(*region);
    for (std::size_t k = 0; k < op->results.size(); ++k) {
      if (is_float(op->results[k]->dtype()) && varies(*op, k)) varying_.insert(op->results[k]);
    }
  }
}

bool Variation::varies(const Op& op, std::size_t result) const {
  const Values& x = op.operands;
  const auto is_varying = [&](const Value* value) { return varying_.contains(value); };
  const auto product_varies = [&] {
    return (is_varying(x[0]) || is_varying(x[1])) && !may_be_fixed_at_zero(x[0]) &&
           !may_be_fixed_at_zero(x[1]);
  };
  switch (op.code) {
    case OpCode::mul:
    case OpCode::guarded_mul: return product_varies();
    case OpCode::fma: return product_varies() || is_varying(x[2]);
    case OpCode::div:
    case OpCode::guarded_div: return product_varies() || is_varying(x[0]);
    case OpCode::select: return is_varying(x[1]) && is_varying(x[2]);
    case OpCode::update: return is_varying(x[0]) && is_varying(x[1]);
    case OpCode::stack: return std::ranges::all_of(x, is_varying);
    case OpCode::index:
    case OpCode::reshape:
    case OpCode::require: return is_varying(x[0]);
    case OpCode::branch:
      return is_varying(op.regions[0]->yields[result]) && is_varying(op.regions[1]->yields[result]);
    case OpCode::for_loop: {
      const Loop loop(op);
      return loop.constant_count().value_or(0) > 0 && is_varying(loop.body()->yields[result]);
    }
    default: return info(op).evaluate_scalar && std::ranges::any_of(x, is_varying);
  }
}

}  // namespace adjoin::library
