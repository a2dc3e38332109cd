// Rebuilds a function in scalar loops, doing in one walk the rewrites that feed each other:
// constant folding, common subexpressions, loop-invariant motion, proving checks by integer ranges,
// unrolling short loops so that small arrays become scalars, and computing an element where it is
// read when that repeats no work. No result changes, except by the order of a reduction.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Dead code is removed too.
ir::Function simplify(const ir::Function& function);

}  // namespace adjoin::passes
