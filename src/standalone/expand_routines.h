// Puts plain loops in the place of each call of a library routine.
#pragma once

#include "ir/ir.h"

namespace adjoin::standalone {

/// The function must not be generic.
ir::Function expand_routines(const ir::Function& function);

}  // namespace adjoin::standalone
