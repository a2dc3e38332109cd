// Chooses, in each nest, the loop whose iterations run in SIMD lanes, and how many at once. It sets
// that loop's `lanes`, and the back end emits the vectors. Needs buffers.
//
//   for i: y[i] = (for k: sum a[k, i])   =>   for i <lanes=16>: y[i] = (for k: sum a[k, i])
//
// The outer loop often wins: its inner loops then need no horizontal sums and no tails, and
// sequential inner loops become several independent chains.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function vectorise(const ir::Function& function, const Machine& machine);

/// The function's estimated cost once its loops have lanes.
double cost_of_best_lanes(const ir::Function& function, const Machine& machine);

/// Whether the loop would get lanes, and then be faster than `other`, which does the same.
bool gains_from_lanes(const ir::Op& loop, const ir::Op& other, const Machine& machine);

}  // namespace adjoin::loops
