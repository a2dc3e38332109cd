// Lengthens the rows of scratch that a loop walks down, where their size is a multiple of a large
// power of two. The elements of a column would otherwise all fall in a few sets of each cache, and
// push each other out. Needs buffers.
//
//   t: f32[1024, 1024] = alloc;  for i: t[i, j]   =>   t: f32[1024, 1040] = alloc;  ...
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

bool has_scratch_to_pad(const ir::Function& function);
ir::Function pad_scratch(const ir::Function& function);

}  // namespace adjoin::loops
