// Replaces an accumulator by an expression for its final contents, where those are known. Needs
// scalar loops.
//
// A small one that is added to at constant indices becomes scalars. One that loops add to at their
// own indices, shifted, wrapped or in another order, as the reverse of a stencil, a roll or a
// transposition does, becomes a gather:
//
//   for i: acc[i] += a[i]; acc[i + 1] += b[i]   =>   for j: stack a[j] + b[j - 1]
//
// with tests at the edges. The gather needs no clearing and no copies for threads, and it fuses.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether any was replaced. Leaves dead code.
bool dissolve_accumulators(ir::Function& function);

}  // namespace adjoin::passes
