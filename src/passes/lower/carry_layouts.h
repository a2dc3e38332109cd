// Keeps images channels-last from one convolution to the next. Needs whole-array ops.
//
// A convolution works on [n, positions..., channels], so it is traced between two transposes. This
// pass sinks the second transpose through element-wise ops, slices and sums, until it meets the
// first one of the next layer and the two cancel:
//
//   conv(to_last(relu(to_first(conv(x)))))   =>   conv(relu(conv(x)))
//
// It runs before differentiation, so the cotangents get the same layout.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function carry_layouts(const ir::Function& function);

}  // namespace adjoin::passes
