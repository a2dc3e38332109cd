// Activity analysis, and the names and properties of derived functions.
#pragma once

#include "autodiff/derivative.h"
#include "ir/analysis/flow.h"

namespace adjoin::autodiff {

/// The filter of a `FlowGraph` along which derivatives go.
bool carries_derivative(const ir::Op& op, const ir::Value* from, const ir::Value* to);

/// The values that depend on a requested parameter and reach a requested result. Only these get
/// derivative code. What comes from another rank is taken to depend on a parameter, and what goes
/// to one to reach a result (communication.h). Throws TraceError if the derivative would have to
/// pass through a callback.
ir::ValueSet active_values(const ir::Function& function, const DerivativeRequest& request);
/// The values in `block` that depend on `sources` and reach `sinks`. A source that is a reference
/// is a sink too, since the caller sees what is written to it.
ir::ValueSet active_values(const ir::Block& block, const ir::Values& sources, ir::Values sinks);

/// Names a derivative in its module. "jvp_p0_2_r0" is in parameters 0 and 2, of result 0.
std::string derivative_key(std::string_view mode, const DerivativeRequest& request);
/// The properties that a derivative of `origin` starts out with.
ir::Properties derived_properties(const ir::Function& origin);

ir::Values pick(const ir::Values& values, const std::vector<std::size_t>& positions);

}  // namespace adjoin::autodiff
