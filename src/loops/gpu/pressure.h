// Estimates whether a kernel's scalars fit in a thread's registers.
#pragma once

#include "ir/ir.h"

namespace adjoin::gpu {

/// Whether more floats are live at some point, with the ops in their present order.
bool overflows_registers(const ir::Op& kernel);

}  // namespace adjoin::gpu
