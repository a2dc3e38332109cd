// Loop collapsing. Merges a short loop into the one around it if the two walk along memory as one,
// so that element-wise work on 3 by 3 filters or 7 by 7 images fills whole vectors. A loop of one
// iteration becomes its body. Needs buffers.
//
//   for i < 64: for j < 9: y[i, j] = f(x[i, j])   =>   for k < 576: flat_y[k] = f(flat_x[k])
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function collapse_loops(const ir::Function& function);

}  // namespace adjoin::loops
