#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

/// Checks types, dominance (of sizes too), calls, the use of accumulators and tapes, and the order
/// of releases. Throws an `Error` that names the op and its location.
void verify(const Function& function);

}  // namespace adjoin::ir
