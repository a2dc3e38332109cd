// Defunctionalisation: replaces closures with plain calls, so that no later pass needs to know of
// them. A function that takes a closure is copied for each closure that it is given
// (closure_copies.h).
//
//   f = partial_apply @scale, a     =>     y = call @scale, a, x
//   y = apply f, x
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Whether the function makes, takes or applies a closure, or calls a function that gives one.
bool uses_closures(const ir::Function& function);

/// Needs a function that neither takes nor returns a closure. Afterwards it uses none, and the
/// functions that it calls neither take nor return one; new ones go to their origin's module.
ir::Function resolve_closures(const ir::Function& function);

}  // namespace adjoin::passes
