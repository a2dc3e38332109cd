// Marks the branches within SIMD lanes that are cheaper one lane at a time than under a mask.
//
// The reverse of a max or min adds to accumulators for the one term that attains it. Few lanes take
// that branch, and a masked add to an accumulator that the lanes share costs as much as if all did.
// Needs buffers and lanes.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

/// Whether it marked any.
bool mark_rare_branches(ir::Function& function);

}  // namespace adjoin::loops
