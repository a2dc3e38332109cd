// What activations and sums of exponentials share.
#pragma once

#include "adjoin/elementwise.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::library {

/// An element-wise `f` that has a rule for its derivative. It is traced for scalars, since a rule
/// for whole arrays would keep the loops of a derivative apart.
inline Array by_element(const Leaves& operands, FunctionRef<Array(const Leaves&)> f) {
  return fused([&] {
    // The interpreter is faster on whole arrays, and then there is no derivative.
    if (is_running_at_once()) return f(operands);
    const auto one = [&](const Leaves& elements) { return Leaves{f(elements)}; };
    return map_batch("an element-wise function", operands, 0, one).front();
  });
}

/// `x - largest`, where that is a constant. It is 0 where both are inf, and NaN where both are
/// -inf.
inline Array less_largest(const Array& x, const Array& largest) {
  const Array top = where(largest == -infinity, not_a_number, largest);
  const Array difference = x - top;
  return with_value(difference, where(x == top, 0, difference));
}

}  // namespace adjoin::library
