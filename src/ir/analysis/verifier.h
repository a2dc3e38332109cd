#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

/// Checks types, dominance (of sizes too), calls and their substitutions, the function's
/// properties, the use of accumulators and tapes, and the order of releases. Throws an `Error` that
/// names the op and its location. The functions that it calls are not checked.
void verify(const Function& function);

}  // namespace adjoin::ir
