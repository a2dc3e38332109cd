// A norm is worked out in units that a branch chooses, and that are nearly always 1. Giving the
// usual side its own copy of the rest of a loop's body lets those factors fold away.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

bool has_usual_paths(const ir::Function& function);
ir::Function copy_usual_paths(const ir::Function& function);

}  // namespace adjoin::loops
