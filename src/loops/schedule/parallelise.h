// Splits the outermost independent loops that have enough work into chunks for threads. Needs
// buffers and lanes.
//
//   s = for i < n: sum f(i)   =>   for c on threads: parts[c] = (for i in chunk c: sum f(i))
//                                  s = for c: sum parts[c]
//
// The chunks depend on sizes alone. Each has its own partial sums, and its own copy of any
// accumulator that another chunk could also touch, and these are combined in chunk order. So the
// result has the same bits on any number of threads.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function parallelise(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
