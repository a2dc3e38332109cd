// Turns fused multiply-adds into two ops, for a processor on which each would be a call of libm.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function split_fma(const ir::Function& function);

}  // namespace adjoin::passes
