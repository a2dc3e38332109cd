// Where only some results of an inner loop or branch depend on the loop around it, gives the others
// a copy of their own, which `simplify` then hoists. So the columns of a Jacobian share the work
// for the function's value, although each loop computes a value and its tangent together.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was split.
bool split_invariants(ir::Function& function);

}  // namespace adjoin::passes
