// A gradient outside any trace. It is found again by the function's trace, so a later call neither
// differentiates nor compiles.
#pragma once

#include "api/closure.h"

namespace adjoin::trace {

/// The gradients and then the results, as constants. Nothing if the closure cannot take this way,
/// or fails on it.
std::optional<ir::Values> run_gradient(Trace& trace, const Closure& closure,
                                       const autodiff::DerivativeRequest& request);

}  // namespace adjoin::trace
