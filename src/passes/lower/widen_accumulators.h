// Gives every accumulator of narrower floats the type f64, and rounds its sums once, when it is
// closed. The function must have no calls, which could take an accumulator.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool has_narrow_accumulators(const ir::Function& function);
ir::Function widen_accumulators(const ir::Function& function);

}  // namespace adjoin::passes
