// The float functions that the CPU's code leaves to libm, for a GPU, which has none.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace adjoin::passes::math {

/// A function that computes libm's function of that name, such as "fmodf", within 4 ulp. Its "sin",
/// "cos" and "tan" serve only the huge arguments that `expand_math` does not cover.
ir::Function libm_function(std::string_view name);

}  // namespace adjoin::passes::math
