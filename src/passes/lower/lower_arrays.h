// Turns whole-array ops into loops over scalars. Afterwards the only ops on
// arrays are reads, updates, `stack`, `reshape`, and the dots and convolutions that suit a library.
// Differentiation and fusion then need to know loops alone.
#pragma once

#include "ir/ir.h"
#include "passes/calls/call_graph.h"

namespace adjoin::passes {

/// False if there is nothing to lower.
bool has_array_ops(const ir::Function& function);

/// The product of a tall matrix and a small one stays whole for differentiation, since its
/// derivatives do suit the library.
ir::Function lower_arrays(const ir::Function& function, Goal goal);

}  // namespace adjoin::passes
