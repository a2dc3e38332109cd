// Replaces hints, the ops that only say how to differentiate, by their values. It runs once no
// derivative is to come. Code that served only a hint's derivative is then dead.
//
//   y = with_value(plain_formula, careful_formula)   =>   y = careful_formula
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool has_hints(const ir::Function& function);
ir::Function lower_hints(const ir::Function& function);

}  // namespace adjoin::passes
