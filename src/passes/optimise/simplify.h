// Rebuilds a function of scalar loops, and does in one walk the rewrites that enable each other:
// constant folding, CSE and hoisting (cse_and_licm.h), removing checks that integer ranges prove,
// unrolling short loops so that small arrays become scalars (unrolling.h), and inlining producers
// where that repeats little work (producer.h).
//
//   y = for i < 2: stack f(x[i]);  return y[0] + y[1]   =>   return f(x[0]) + f(x[1])
//
// No result changes, except by the order of a reduction.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Dead code is removed too.
ir::Function simplify(const ir::Function& function);

}  // namespace adjoin::passes
