// What activations and sums of exponentials share.
#pragma once

#include "adjoin/elementwise.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::library {

/// Applies an element-wise `f` that has a custom derivative rule. It is traced on scalars, since a
/// rule on whole arrays would stop the derivative's loops from fusing.
inline Array by_element(const Leaves& operands, FunctionRef<Array(const Leaves&)> f) {
  return fused([&] {
    // Run eagerly, `f` is not differentiated, and the interpreter is faster on whole arrays.
    if (is_running_at_once()) return f(operands);
    const auto one = [&](const Leaves& elements) { return Leaves{f(elements)}; };
    return map_batch("an element-wise function", operands, 0, one).front();
  });
}

/// `x - largest`, where `largest` has no derivative. It is 0 where both are inf, and NaN where both
/// are -inf.
inline Array minus_largest(const Array& x, const Array& largest) {
  const Array top = where(largest == -infinity, not_a_number, largest);
  const Array difference = x - top;
  return with_value(difference, where(x == top, 0, difference));
}

}  // namespace adjoin::library
