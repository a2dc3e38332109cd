// Runs guarded products without their guards, and again with them only if that gave a NaN. It
// applies to a sum, and to a long stretch of straight-line code. Needs buffers and lanes.
//
//   s = for i: sum guarded_mul(t[i], x[i])   =>   s = for i: sum t[i] * x[i]
//                                                 if s is NaN: s = the guarded loop
//
// A guard costs two instructions beside its product, and every product of a Jacobian has one, since
// the seeds hold zeros. It matters only where zero meets an infinity or a NaN. Without the guard
// that gives NaN, which the stretch's arithmetic carries to one of its results unless a `select`
// drops it, and no condition is computed within the stretch. So results without a NaN are the
// guarded ones, except for the sign of a zero, which folding an idle guard can change too.
//
// It runs after lanes and threads are chosen, since the second copy would distort their costs.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

void speculate_guards(ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
