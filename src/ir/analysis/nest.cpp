#include "ir/analysis/nest.h"

#include <algorithm>

#include "ir/loop.h"

namespace adjoin::ir {

TabulateNest TabulateNest::of(const Value* array) {
  TabulateNest nest{.element = array};
  while (nest.element->type.is_array() && nest.element->defined_by(OpCode::for_loop)) {
    const Loop loop(*nest.element->op);
    if (!loop.is_tabulate() || (nest.innermost && nest.element->block != nest.innermost)) break;
    nest.arrays.push_back(nest.element);
    nest.indices.push_back(loop.index());
    nest.innermost = loop.body();
    nest.element = loop.output(nest.element->position());
  }
  return nest;
}

Value* TabulateNest::read_in_step(const Value* value) const {
  const Op* read = value->defined_by(OpCode::index);
  return read && read->operands_from(1) == indices ? read->operands[0] : nullptr;
}

bool is_tabulated(const Value* array) {
  return array->type.is_array() && array->defined_by(OpCode::for_loop) &&
         Loop(*array->op).is_tabulate();
}

bool is_zeros(const Value* value) {
  if (value->type.is_scalar()) return value->is_constant() && value->scalar.as_double() == 0;
  if (const Op* stack = value->defined_by(OpCode::stack))
    return std::ranges::all_of(stack->operands, is_zeros);
  const TabulateNest nest = TabulateNest::of(value);
  return nest.innermost && is_zeros(nest.element);
}

}  // namespace adjoin::ir
