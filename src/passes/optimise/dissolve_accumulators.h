// Replaces an accumulator by an expression for what it ends up holding, where that is known.
//
// A small one that is added to at constant places becomes scalars. One that loops add to at their
// own indices plus constants, which is the reverse of a slice or a stencil, becomes a loop that
// reads the terms at the opposite shifts. That needs no zeros and no copies for threads, and it
// fuses.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether any was replaced. Leaves dead code.
bool dissolve_accumulators(ir::Function& function);

}  // namespace adjoin::passes
