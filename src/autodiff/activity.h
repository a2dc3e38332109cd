#pragma once

#include "autodiff/derivative.h"
#include "ir/analysis/flow.h"

namespace adjoin::autodiff {

/// The values that depend on a requested parameter and reach a requested result. Only these get
/// derivative code. Another rank counts as both (communication.h). Throws TraceError if the
/// derivative would have to pass through a callback.
ir::ValueSet active_values(const ir::Function& function, const DerivativeRequest& request);
/// The same for any values. A source that is a reference also counts as a result.
ir::ValueSet active_values(const ir::Block& block, const ir::Values& sources, ir::Values sinks);

/// Names a derivative in the function library, as in "jvp_p0_2_r0".
std::string derivative_key(std::string_view mode, const DerivativeRequest& request);
/// What a function that is derived from this one starts out with.
ir::Properties derived_properties(const ir::Function& origin);

ir::Values pick(const ir::Values& values, const std::vector<std::size_t>& positions);

}  // namespace adjoin::autodiff
