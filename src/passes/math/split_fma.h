// Splits fused multiply-adds, for a processor without them, where each would be a call of libm.
//
//   fma(a, b, c)   =>   a * b + c
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function split_fma(const ir::Function& function);

}  // namespace adjoin::passes
