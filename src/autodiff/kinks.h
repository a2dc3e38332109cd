// Prepares norms and absolute values for second derivatives at zero, where their slope is 0.
//
// The square of a norm or of abs(x) is differentiated there as the sum of squares that it is, and
// the square of sqrt(x) as x. Other functions of a norm get NaN (ir/norms.h), and so do those of
// `hypot`, and curved functions of `abs` alone, such as cosh(abs(x)). In abs(x) or x * abs(x) no
// curvature is lost, so they keep finite derivatives.
//
// In cos(sqrt(x)) at 0 a cotangent of zero meets an infinite slope, and a guard would take it for a
// mask. So where such a function may be stationary, the root is marked `singular`.
//
// Needs scalar loops.
#pragma once

#include "ir/ir.h"

namespace adjoin::autodiff {

ir::Function expand_kinks(const ir::Function& function);

}  // namespace adjoin::autodiff
