// Fuses large products with the loops over their rows, a strip of rows at a time. What passes
// between them then stays in the cache, and is never whole in memory. Needs scalar loops.
//
//   s = dot q, k;  p = for i: softmax(s[i]);  y = dot p, v
//     =>   y = for strip: s = dot q[strip], k;  p = for i: softmax(s[i]);  stack dot p, v
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Whether it changed anything.
bool fuse_strips(ir::Function& function);

}  // namespace adjoin::passes
