// Runs only the iterations, and the rows of products, that a one-hot seed reaches (supports.h).
// Needs scalar loops.
//
//   for i: sum guarded_mul(i == j ? 1 : 0, x[i])   =>   x[j]
//
// So a Jacobian's first product is a gather, and one of n independent results takes the work of one
// and not of n.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Whether it compares integers for equality, as a one-hot seed does.
bool may_have_one_hot_seeds(const ir::Function& function);

/// Whether it changed anything.
bool skip_zeros(ir::Function& function);

}  // namespace adjoin::passes
