// Splits an independent loop where comparisons of its index with constants change their outcome, as
// they do in a concatenation, a padding or the edge of a stencil. Each long stretch gets a loop
// with no such branches, and the few other iterations share one loop that keeps them. Needs
// buffers.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function split_ranges(const ir::Function& function);

}  // namespace adjoin::loops
