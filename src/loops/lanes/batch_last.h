// Turns arrays of structures into structures of arrays. Scratch that has a short row for each
// instance of a batch, or for each cell of a grid, gets the instances as its last axis. Lanes then
// load neighbours and need not gather. This is done only where the plan is cheaper. Needs buffers.
//
//   t: f64[256, 7, 2] = alloc;  for i: t[i, k, 0]   =>   t: f64[7, 2, 256] = alloc;  t[k, 0, i]
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Says whether it changed the function.
bool put_batches_last(ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
