// Bufferisation: gives every array a place in memory. Needs scalar loops and no dead code.
//
//   y = for i: stack f(x[i])   =>   y = alloc;  for i: store y[i], f(x[i])
//
// An update, an accumulator, a call or loop state takes over the memory of an array that is not
// needed again. A value that is going to be yielded is built in its destination. Scratch that has
// become free is used again, and is released at the end of its block, latest first. Afterwards only
// scalars pass through loops and branches, and any copy that could not be avoided shows as a loop.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function assign_buffers(const ir::Function& function);

}  // namespace adjoin::loops
