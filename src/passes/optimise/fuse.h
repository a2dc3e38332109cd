// Merges loops of one length that have no state, where one reads row i of the other's output in
// its own iteration i, or both read the same array. No work is repeated, and an output that nobody
// else needs becomes dead. `simplify` tidies the merged body, which can then be fused in turn.
// Loops with state are merged only where one repeats state of the other, and branches where they
// have one condition.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was merged.
bool fuse_loops(ir::Function& function);

}  // namespace adjoin::passes
