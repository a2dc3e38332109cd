// Dense output: the polynomial that stands for the solution within one step.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

/// With s the fraction of the step and c the terms, it is
///
///   start + s (c0 + (1 - s) (c1 + s (c2 + (1 - s) (c3 + ...))))
///
/// So c0 is the step's increment, and the other terms vanish at both ends.
struct Interpolant {
  Vector start;
  Vectors terms;

  Vector at(X fraction) const;
  /// The derivative in s, halfway through the step.
  Vector slope_at_middle() const;
};

}  // namespace adjoin::integrate
