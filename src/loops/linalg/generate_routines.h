// Turns factorisations and solves into loops, where that is faster or there is no LAPACK. Needs
// buffers.
//
// Many right-hand sides are solved for in SIMD lanes, a tile of unknowns at a time, which is as
// fast as a matrix product. The other loops are those of routine_loops.h.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function generate_routines(const ir::Function& function, const Machine& machine,
                               bool has_lapack);

}  // namespace adjoin::loops
