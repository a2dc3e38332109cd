// Replaces the scalar float functions, and the float remainder, with arithmetic and bit ops.
// A call into libm serves one SIMD lane at a time, whereas these ops serve all lanes at once.
//
//   exp(x)   =>   n = round(x / ln 2);  2^n * polynomial(x - n ln 2)
//
// It runs last, since it hides from the other passes what the ops mean, and leaves ops on arrays
// alone. Results are within 4 ulp, and treat inf, NaN, signed zero and subnormals as C does. A
// huge angle, or a remainder with a huge quotient, keeps its op inside a branch.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function expand_math(const ir::Function& function);

}  // namespace adjoin::passes
