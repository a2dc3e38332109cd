// Computes a matrix's elements where they are read transposed, although those of a row share some
// costly scalars. The scalars get a loop of their own. Needs scalar loops.
//
//   y = for i: (t = exp(x[i]); for j: t * z[j]);  ... y[j, i] ...
//     =>   e = for i: exp(x[i]);  ... e[j] * z[i] ...
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was split.
bool split_rows(ir::Function& function);

}  // namespace adjoin::passes
