// Chooses what a loop saves for a later one, as for its reverse, by bytes. Reverse mode saves all
// that a replay may need. Once the reverse has been simplified, it often needs less: a comparison
// of the state, or one combination of several values. That is then computed in the first loop.
// Needs scalar loops.
//
//   s, t = for i with (u, v): stack u, stack v;  for k: ... s[k] < t[k] ...
//     =>   c = for i with (u, v): stack u < v;  for k: ... c[k] ...
//
// The values to save are a minimum cut, with bytes for weights, between what was saved and what the
// rest of the later loop uses.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything changed. Leaves dead code.
bool narrow_saved(ir::Function& function);

}  // namespace adjoin::passes
