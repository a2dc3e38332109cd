// Loop fission around a recurrence. What does not depend on the state goes into a loop before it,
// and what the state does not depend on into one after it. Those two can run in lanes. Needs scalar
// loops.
//
//   for i with v: yield a * v + sin(x[i]); sum log(v)
//     =>   t = for i: stack sin(x[i]);  w = for i with v: yield a * v + t[i]; stack v;
//          for i: sum log(w[i])
//
// State that is only added to keeps its order, in a last loop. A loop within a batch is left alone,
// since the batch has the lanes.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything was split.
bool split_recurrences(ir::Function& function);

}  // namespace adjoin::passes
