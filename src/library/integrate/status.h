// Turns the status of a solve into an error.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

/// A weak 1 that depends on a check that `status` is no failure. The error gives the time `t`.
Array one_unless_failed(X status, X t);

}  // namespace adjoin::integrate
