// Loop fusion. Merges two stateless loops of one length if one reads row i of the other's output in
// its own iteration i, or if both read the same array. Needs scalar loops.
//
//   y = for i: stack exp(x[i])   =>   y, s = for i: t = exp(x[i]); stack t, sum t
//   s = for i: sum y[i]
//
// No work is repeated, and an output that nothing else needs becomes dead. `simplify` tidies the
// merged body, whose inner loops can then be fused in turn. Loops with state are merged only if one
// recomputes state of the other (repeated_loops.h), and branches if they have one condition.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was merged.
bool fuse_loops(ir::Function& function);

}  // namespace adjoin::passes
