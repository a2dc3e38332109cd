// Spells out what the IR leaves open, as the interpreter settles it. Sums and products of matrices
// become loops that add in order and in f64, and maths functions are those of f64.
//
//   reduce x: f32[n]   =>   cast (for i < n, total = 0.0: total + cast x[i])
//
// Code that is then made with no optimisation gives the interpreter's very bits, so it can take
// over from the interpreter at any call.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function match_interpreter(const ir::Function& function);

}  // namespace adjoin::passes
