// Runs a long stretch or a sum of guarded products without its guards, and again with them only if
// that gave a NaN.
//
// A guard costs two instructions beside its product, and every product of a Jacobian has one, since
// the seeds hold zeros. It matters only where zero meets an infinity or a NaN. Without it that
// gives NaN, which the stretch's arithmetic carries to one of its results unless a `select` drops
// it, and no condition is computed within the stretch. So results without a NaN are the guarded
// ones, except for the sign of a zero, which folding an idle guard can change too.
//
// This comes after the loops are planned, which the second copy would only mislead.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

void speculate_guards(ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
