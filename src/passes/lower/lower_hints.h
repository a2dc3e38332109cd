// Replaces the ops that only say how to differentiate by their values, once no derivative is to
// come. What stood for a derivative alone is then dead code.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool has_hints(const ir::Function& function);
ir::Function lower_hints(const ir::Function& function);

}  // namespace adjoin::passes
