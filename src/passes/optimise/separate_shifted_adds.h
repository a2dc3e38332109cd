// Gives each offset an accumulator of its own, where a loop that is run many times adds at i and at
// i + c. Runs before buffers are assigned.
//
//   for i: a[i] += u; a[i + 1] += v   =>   for i: a[i] += u; b[i + 1] += v     and at the end a + b
//
// A vector load that overlaps part of a recent store cannot be forwarded from it. It waits until
// the store has reached the cache, which takes longer than the add itself.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

void separate_shifted_adds(ir::Function& function);

}  // namespace adjoin::passes
