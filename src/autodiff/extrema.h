// Gives max and min reductions a derivative in both modes, without a rule in either: for
// differentiation, the extremum is the mean of the terms that attain it.
#pragma once

#include "ir/ir.h"

namespace adjoin::autodiff {

ir::Function expand_extrema(const ir::Function& function);

}  // namespace adjoin::autodiff
