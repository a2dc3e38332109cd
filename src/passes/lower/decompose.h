// Replaces composite ops by plain whole-array ops, which then fuse with their neighbours and are
// differentiated like any others.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function decompose(const ir::Function& function);

}  // namespace adjoin::passes
