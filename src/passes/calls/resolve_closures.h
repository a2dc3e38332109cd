// Replaces closures with plain calls, so that nothing later needs to know of them.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Whether the function makes, takes or applies a closure, or calls a function that gives one.
bool uses_closures(const ir::Function& function);

/// Needs a function that neither takes nor returns a closure. Afterwards it uses none, and the
/// functions that it calls neither take nor return one; new ones go to their origin's module.
ir::Function resolve_closures(const ir::Function& function);

}  // namespace adjoin::passes
