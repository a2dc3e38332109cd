// Unroll-and-jam. Where each iteration of a loop is a few short sums, as a row or an element of a
// small product is, several iterations advance together. Their sums hide each other's latency, and
// share loads. Needs lanes.
//
//   for i: for j <lanes>: c[i, j] = (for k: sum a[i, k] * b[k, j])
//     =>   for t: for j <lanes>: c[2t, j], c[2t + 1, j] = (for k: sum a[2t, k] * b[k, j], sum ...)
//
// The loop may stand around the lanes, as here, or within them, where its rows may also be
// those of a triangle.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Whether the loop around this one will be jammed into it, if this one gets lanes.
bool takes_outer_iterations(const ir::Op& loop);

ir::Function unroll_and_jam(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
