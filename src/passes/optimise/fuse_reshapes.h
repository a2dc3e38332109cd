// Lets loops fuse although a reshape stands between them. Needs scalar loops.
//
// An element-wise loop takes the shape of the array that was reshaped for it:
//
//   y = reshape(z);  for k < 60: f(y[k])   =>   reshape(for i < 6: for j < 10: f(z[i, j]))
//
// Any other loop reads through the reshape, if the elements of each row stay together:
//
//   y = reshape(z);  ... y[i, j, k] ...   =>   ... z[i, 5 * j + k] ...
//
// It is not for IR that may be differentiated, since the reverse of such a read would be a scatter.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything changed.
bool fuse_reshapes(ir::Function& function);

}  // namespace adjoin::passes
