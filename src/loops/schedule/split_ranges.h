// Index-set splitting. Splits an independent loop where comparisons of its index with constants
// change their outcome, as they do in a concatenation, a padding or the edge of a stencil. Needs
// buffers.
//
//   for i < 200: y[i] = i < 100 ? a[i] : b[i - 100]   =>   for i < 100: y[i] = a[i]
//                                                          for i < 100: y[100 + i] = b[i]
//
// Each long subrange gets a loop with no such branches, and the few other iterations share one loop
// that keeps them.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function split_ranges(const ir::Function& function);

}  // namespace adjoin::loops
