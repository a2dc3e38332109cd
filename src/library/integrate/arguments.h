// Checks the arguments of `solve_ivp`.
#pragma once

#include "library/integrate/stepper.h"

namespace adjoin::integrate {

/// Throws for a wrong type or shape. A wrong value throws when the solve runs.
/// `is_transformed` says whether the call is within a transform, such as `jit` or `grad`.
Problem pose(detail::FlatModel fun, const std::pair<Array, Array>& t_span, const Leaves& y0,
             Options<Leaves> options, bool is_transformed);

bool is_implicit(Method method);

}  // namespace adjoin::integrate
