// Index-set splitting. Splits an independent loop where a condition or a position that is piecewise
// affine in its index changes form, as in a concatenation, a padding, a roll or the edge of a
// stencil. Needs buffers.
//
//   for i < 200: y[i] = i < 100 ? a[i] : b[i - 100]   =>   for i < 100: y[i] = a[i]
//                                                          for i < 100: y[100 + i] = b[i]
//
// Each long subrange gets a loop with no such branches and with affine positions. The few other
// iterations share one loop that stays as it was.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function split_ranges(const ir::Function& function);

}  // namespace adjoin::loops
