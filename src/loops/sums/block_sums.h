// Cuts each long f32 sum into blocks that are added up by themselves.
//
// The error of a running total grows with its length: a million tenths come out 1% too large, and
// ones stop adding at 2^24. Blocks depend on sizes alone. This comes after threads and lanes have
// taken their shares of a loop, and applies to what is left for each.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function block_sums(const ir::Function& function, const Machine& machine);

/// Whether there is a loop that it might change.
bool has_long_sums(const ir::Function& function);

}  // namespace adjoin::loops
