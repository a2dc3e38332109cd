// Loop fission for the sake of hoisting. If only some results of an inner loop or branch depend on
// the loop around it, the others get a copy of their own, which `simplify` then hoists.
//
//   for j: (s, t = for i: sum f(i), sum g(i, j))   =>   for j: (s = for i: sum f(i);
//                                                               t = for i: sum g(i, j))
//
// So the columns of a Jacobian share the work for the function's value, although each loop computes
// a value and its tangent together. A `while` stays whole if its varying results need nearly all
// of its invariant work.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was split.
bool split_invariants(ir::Function& function);

/// For each loop without state in which a dot or a routine has an operand that the iterations
/// share, splits off all that they share: even what is cheap, and even within its loops with state.
/// That cannot all be hoisted, but batching computes it once (passes/batch/distribute.h).
void split_invariants_for_products(ir::Function& function);

}  // namespace adjoin::passes
