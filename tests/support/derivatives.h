// Derivatives of any order, in any mix of modes, for tests.
#pragma once

#include <functional>
#include <string_view>

#include "adjoin/adjoin.h"

namespace adjoin::test {

using Unary = std::function<Array(const Array&)>;

/// The Jacobian, taken once for each letter of `modes`: 'f' is forward and 'r' is reverse.
inline Unary derivative(Unary f, std::string_view modes) {
  for (const char mode : modes) f = mode == 'f' ? Unary(jacfwd(f)) : Unary(jacrev(f));
  return f;
}

inline Array central_difference(const Unary& f, const Array& x, const Array& direction) {
  const double step = 1e-6;
  return (f(x + (step * direction)) - f(x - (step * direction))) / (2 * step);
}

}  // namespace adjoin::test
