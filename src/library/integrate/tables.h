// Reads and updates along a first axis, at positions that the solver makes itself. Those are always
// valid, and checking them would take most of a sparse solve's time.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

Array element(X x, X position);
Array with_element(X x, X position, X value);
Array gathered(X x, X positions);

}  // namespace adjoin::integrate
