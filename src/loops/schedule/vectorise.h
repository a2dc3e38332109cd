// Chooses, in each nest, the loop whose iterations run in SIMD lanes, and how many at once.
// The outer loop often wins: its inner loops then need no horizontal sums and no tails, and
// sequential inner loops become several independent chains. Needs buffers.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function vectorise(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
