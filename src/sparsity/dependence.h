// Which elements of a result can depend on which elements of a parameter, whatever the arguments.
//
// The function is interpreted on facts and not on numbers (facts.h). What does not depend on the
// arguments, such as a loop's index and the positions computed from it, is simply evaluated. Where
// a condition or an index varies, all that it could choose is merged, and a loop whose length
// varies runs until its facts stop changing. Effects do not happen.
//
// It is given a forward derivative, and asked how the result's tangent depends on the seed. So it
// need know nothing of differentiation: custom rules and `stop_gradient` have already had their
// say.
#pragma once

#include "ir/ir.h"
#include "sparsity/pattern.h"

namespace adjoin::sparsity {

struct Dependence {
  Pattern pattern;
  /// Whether it leaves anything out on the ground that zero times something is zero.
  bool relies_on_zeros = false;
};

/// Of its only result on its last parameter, both vectors of constant size. The function has been
/// lowered to loops. Throws MemoryError, at `where`, past the limits in pattern.h.
Dependence find_dependence(const ir::Function& function, Location where);

}  // namespace adjoin::sparsity
