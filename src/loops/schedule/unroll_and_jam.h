// Unroll-and-jam. Where each iteration of a loop is one short sum, as an element of a small matrix
// product is, several of the sums advance together: they hide each other's latency, and share
// loads.
#pragma once

#include "ir/cloner.h"
#include "support/machine.h"

namespace adjoin::loops {

/// How many iterations to take together when each value is `vectors` registers wide; 1 for none.
int choose_jam(const ir::Op& loop, int vectors, const Machine& machine);

/// Emits `loop` with so many iterations together. `copies` is the pass that has reached it.
ir::Values emit_jammed(ir::Builder& builder, const ir::Op& loop, int factor, ir::Cloner& copies);

}  // namespace adjoin::loops
