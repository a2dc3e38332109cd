// Takes the guards of products out of a recurrence's chain of results, in loops that have no lanes.
// A guard matters only if the other factor is not finite, and a branch on that is predicted.
//
//   guarded_mul(state, y)   =>   state * (if y is finite: y, else: select(state == 0, 0, y))
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

ir::Function branch_on_guards(const ir::Function& function);
bool has_guards_in_recurrences(const ir::Function& function);

}  // namespace adjoin::loops
