// Takes out of a batch what would keep it from running in SIMD lanes, where lanes then pay. Needs
// buffers.
//
// Calls are inlined. Small products, factorisations and solves become loops on copies of their
// matrices, which the lanes hold side by side. LAPACK's other routines run for one lane at a time.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Whether a call, a dot or a routine stands in an independent loop.
bool has_calls_in_batches(const ir::Function& function);

ir::Function open_batches(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
