// Cuts each long f32 sum into blocks that are added up by themselves. Needs buffers.
//
//   for i < n: sum x[i]   =>   for b < n / 1024: sum (for i in block b: sum x[i])
//
// The error of a running total grows with its length: a million tenths come out 1% too large, and
// ones stop adding at 2^24. Blocks depend on sizes alone. The pass runs after threads and lanes
// have divided a loop, and counts the terms that are left for each lane of each chunk.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function block_sums(const ir::Function& function, const Machine& machine);

/// Whether `block_sums` might change the function.
bool has_long_sums(const ir::Function& function);

}  // namespace adjoin::loops
