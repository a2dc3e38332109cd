// Turns dots into register-tiled loops (dot_kernel.h), unless a library is there and is faster.
// Needs buffers.
//
// A right factor that stays the same throughout a loop, as the weights of a recurrent cell do, is
// packed once before that loop.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function generate_dots(const ir::Function& function, const Machine& machine, bool has_blas);

}  // namespace adjoin::loops
