// Replaces each call of a routine (LAPACK or sorting) by plain loops.
#pragma once

#include "ir/ir.h"

namespace adjoin::standalone {

/// The function must not be generic. For a GPU, a sort does more work so as to do it in parallel.
ir::Function expand_routines(const ir::Function& function, bool is_for_gpu);

}  // namespace adjoin::standalone
