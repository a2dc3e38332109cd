// Turns dots into register-tiled loops, for exported code that has no BLAS. Needs buffers.
//
//   dot_into c, a, b   =>   for j in lanes: panel = b[:, j]
//                             for each tile of rows i: c[i, j] = sum over k of a[i, k] * panel[k]
//
// Since the columns run in SIMD lanes, the copy is a packed panel, and a tile's sums stay in
// registers.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function generate_dots(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
