// Moves reads of an array ahead of its update, so that the update can happen in place. A swap is
// traced with its second read after its first update, which would cost a copy of x:
//
//   y = update(x, i, x[j])   =>   t = x[i]
//   z = update(y, j, x[i])        y = update(x, i, x[j])
//                                 z = update(y, j, t)
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

void order_updates(ir::Function& function);

}  // namespace adjoin::passes
