// Gives max and min reductions a derivative in both modes, without a rule in either: for
// differentiation, the extremum is the mean of the terms that attain it.
#pragma once

#include "ir/ir.h"

namespace adjoin::transforms {

/// Marks a comparison on both sides of which the function has the same value.
inline constexpr std::int64_t at_a_kink = 1;

ir::Function expand_extrema(const ir::Function& function);

}  // namespace adjoin::transforms
