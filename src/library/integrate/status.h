// Turns the status of a solve into an error.
#pragma once

#include "library/integrate/time_loop.h"

namespace adjoin::integrate {

/// A weak 1 that depends on a check that the solve did not fail. The error gives the time.
Array one_unless_failed(const Problem& problem, const Progress& end);

}  // namespace adjoin::integrate
