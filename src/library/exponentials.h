// What sums of exponentials share.
#pragma once

#include "adjoin/elementwise.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::library {

/// `x - largest`, where that is a constant. It is 0 where both are inf, and NaN where both are
/// -inf.
inline Array less_largest(const Array& x, const Array& largest) {
  const Array top = where(largest == -infinity, not_a_number, largest);
  // A rule for whole arrays would keep the loops of a derivative apart.
  const auto each = [](const Leaves& pair) {
    return Leaves{with_derivative(
        pair[0], [&](const Array& a) { return where(a == pair[1], 0, a - pair[1]); },
        [](const Array& /*a*/, const Array& /*y*/, const Array& tangent) { return tangent; })};
  };
  return map_batch("a softmax", {x, top}, 0, each)[0];
}

}  // namespace adjoin::library
