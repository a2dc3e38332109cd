// Replaces each call of a routine (LAPACK or sorting) by plain loops.
#pragma once

#include "ir/ir.h"

namespace adjoin::standalone {

/// The function must not be generic.
ir::Function expand_routines(const ir::Function& function);

}  // namespace adjoin::standalone
