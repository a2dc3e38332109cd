#include "ir/analysis/nest.h"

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

}  // namespace adjoin::ir
