// Keeps images channels-last from one convolution to the next.
//
// A convolution works on [n, positions..., channels], between two views that move the channels
// from and to the second axis. This moves the second view down through element-wise ops, slices and
// sums, until it meets the first view of the next layer and the two cancel. It runs before
// differentiation, so the cotangents lie the same way.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function carry_layouts(const ir::Function& function);

}  // namespace adjoin::passes
