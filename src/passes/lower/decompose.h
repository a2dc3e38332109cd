// Replaces `normalise` by plain whole-array ops, which then fuse with their neighbours and are
// differentiated like any others.
//
//   normalise(x, eps)   =>   (x - mean(x)) / sqrt(variance(x) + eps)
//
// moments.h takes the sums, so that their squares do not overflow.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function decompose(const ir::Function& function);

}  // namespace adjoin::passes
