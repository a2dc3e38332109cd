// Forward mode. Needs scalar loops (`lower_arrays`) and no closures, in its callees too.
#pragma once

#include "ir/ir.h"
#include "transforms/derivative.h"

namespace adjoin::transforms {

/// (parameters..., a tangent for each requested parameter) ->
/// (results..., a tangent for each requested result)
ir::Function forward_derivative(const ir::Function& function, const DerivativeRequest& request);

}  // namespace adjoin::transforms
