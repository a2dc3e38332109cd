// Reverse mode. Needs scalar loops (`lower_arrays`) and no closures, in its callees too, and leaves
// dead code that must be removed before the result can run.
#pragma once

#include "autodiff/derivative.h"
#include "ir/ir.h"

namespace adjoin::autodiff {

struct ReverseDerivative {
  /// (parameters...) -> (results..., residuals...). Has all of the function's effects.
  ir::Function forward;
  /// (residuals..., a cotangent for each requested result) -> (one for each requested parameter).
  /// Has no effects but the transposes of collectives.
  ir::Function backward;
};

ReverseDerivative reverse_derivative(const ir::Function& function,
                                     const DerivativeRequest& request);

}  // namespace adjoin::autodiff
