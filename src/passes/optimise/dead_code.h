// Dead-code elimination. Removes whatever no result and no effect depends on: ops, loop state and
// outputs, branch results, and accumulators and tapes with all of their writes.
//
//   s, t = for i: sum x[i], sum y[i];  return s   =>   s = for i: sum x[i];  return s
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

void remove_dead_code(ir::Function& function);

}  // namespace adjoin::passes
