// The float functions that the CPU's code leaves to libm, for a GPU, which has none.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace adjoin::passes::math {

/// What libm has under that name, such as "atan2f", within 4 ulp. Its sin and cos are only for the
/// arguments that `expand_math` does not cover, and they are the only calls left in the others.
ir::Function libm_function(std::string_view name);

}  // namespace adjoin::passes::math
