#pragma once

#include "ir/flow.h"
#include "transforms/derivative.h"

namespace adjoin::transforms {

/// The values that depend on a requested parameter and reach a requested result. Only these get
/// derivative code. Throws TraceError if the derivative would have to pass through a callback.
ir::ValueSet active_values(const ir::Function& function, const DerivativeRequest& request);

ir::Values pick(const ir::Values& values, const std::vector<std::size_t>& positions);

}  // namespace adjoin::transforms
