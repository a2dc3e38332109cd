// Chooses between BLAS and loops for each dot that lowering has left whole. It comes after
// batching, when the final sizes are known. Needs scalar loops.
#pragma once

#include "ir/ir.h"
#include "passes/calls/call_graph.h"

namespace adjoin::passes {

/// For differentiation, the product of a tall matrix and a small one counts too, since its
/// derivatives suit BLAS.
bool suits_blas(const ir::Op& dot, Goal goal);

/// Whether the op is a dot that `choose_dots` would change.
bool is_unfinished_dot(const ir::Op& op, Goal goal);

/// Afterwards each dot suits BLAS, and has guards only where the goal's kernels apply them.
ir::Function choose_dots(const ir::Function& function, Goal goal);

}  // namespace adjoin::passes
