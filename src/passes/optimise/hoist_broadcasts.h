// Takes a broadcast out of a loop that does costly work for each row, so that it need not be
// stored. The reverse of a mean along a middle axis is such a loop. Needs scalar loops.
//
//   y = for i: (t = f(x[i]); for j: t);  ... y[i, j] ...   =>   u = for i: f(x[i]);  ... u[i] ...
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether there was one. `simplify` must follow, to inline it where it is read.
bool hoist_broadcasts(ir::Function& function);

}  // namespace adjoin::passes
