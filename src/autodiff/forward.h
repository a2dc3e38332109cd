// Forward mode. Needs scalar loops (`lower_arrays`) and no closures, in its callees too.
#pragma once

#include "autodiff/derivative.h"
#include "ir/ir.h"

namespace adjoin::autodiff {

/// (parameters..., a tangent for each requested parameter) ->
/// (results..., a tangent for each requested result)
ir::Function forward_derivative(const ir::Function& function, const DerivativeRequest& request);

}  // namespace adjoin::autodiff
