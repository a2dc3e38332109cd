// Turns whole-array ops into loops over scalars, so that differentiation and fusion need to know
// only loops.
//
//   y = exp(x)      =>   y = for i: stack exp(x[i])
//   s = reduce(y)        s = for i: sum y[i]
//
// Afterwards the only ops on arrays are reads, updates, `stack`, `reshape`, and the dots and
// convolutions that suit a kernel of BLAS or oneDNN.
#pragma once

#include "ir/ir.h"
#include "passes/calls/call_graph.h"

namespace adjoin::passes {

/// False if there is nothing to lower.
bool has_array_ops(const ir::Function& function);

/// A dot stays whole if it suits BLAS, or may after batching; `choose_dots` decides in the end.
ir::Function lower_arrays(const ir::Function& function, Goal goal);

}  // namespace adjoin::passes
