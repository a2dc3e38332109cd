// Tells a derivative that is masked from one that merely happens to be zero.
//
// The eigenvectors of a repeated eigenvalue have no derivative. If they are never read, their
// cotangent is zero and the gradient is sound. But their cotangent is zero in V log(w) V^T at the
// identity too, where the gradient would be wrong. So a `singular` op asks whether its derivative
// `counts`, and this pass answers. It gives each value on the way a shadow, which is zero only
// where the value is a literal zero, or is made linearly from such zeros, whatever the factors are.
//
// Needs scalar loops, in its callees too.
#pragma once

#include "autodiff/derivative.h"
#include "ir/ir.h"

namespace adjoin::autodiff {

/// Whether the function leads to a `counts`. The second asks only about those that matter to this
/// derivative, and not to a further one.
bool asks_for_masks(const ir::Function& function);
bool needs_masks_now(const ir::Function& function);

/// Replaces each `counts`. A zero in one of the parameters `seeds` is taken to be a mask.
ir::Function resolve_masks(const ir::Function& function, const Positions& seeds = {});

}  // namespace adjoin::autodiff
