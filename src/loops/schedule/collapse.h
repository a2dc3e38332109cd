// Merges a short loop into the one around it where the two walk along memory as one, so that
// element-wise work on 3 by 3 filters or 7 by 7 images fills whole vectors.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function collapse_loops(const ir::Function& function);

}  // namespace adjoin::loops
