// In a long function, turns loop nests that differ only in their arrays and constants into calls
// of one function, which is then scheduled and compiled once. Needs buffers.
//
//   for i: y[i] = 2 * x[i];  for i: z[i] = 3 * y[i]   =>   f(y, x, 2);  f(z, y, 3)
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

/// Whether compiling the function takes so long that it pays to make less code.
bool is_long(const ir::Function& function);

/// The result owns the new functions.
ir::Function share_nests(const ir::Function& function);

}  // namespace adjoin::loops
