// Gives each offset an accumulator of its own, where a loop that runs again and again adds at i and
// at i + c. A vector load that overlaps part of a recent store waits until that has reached the
// cache, which takes longer than the add itself.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

void separate_shifted_adds(ir::Function& function);

}  // namespace adjoin::passes
