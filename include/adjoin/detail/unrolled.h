// Cholesky's factorisation and substitution, element by element. `aj::linalg` runs them on rank-0
// arrays for small matrices, and Eigen's `LLT` on `Scalar`s, whose constants cost no traced op.
#pragma once

#include <cstdint>

#include "adjoin/linalg.h"

namespace adjoin::detail {

/// Overwrites a lower triangle with its factor. `a(i, j)` gives a reference to an element.
template <class Elements>
void cholesky_in_place(std::int64_t side, Elements&& a) {
  for (std::int64_t j = 0; j < side; ++j) {
    for (std::int64_t i = j; i < side; ++i) {
      auto rest = a(i, j);
      for (std::int64_t k = 0; k < j; ++k) rest -= a(i, k) * a(j, k);
      a(i, j) = i == j ? sqrt(rest) : rest / a(j, j);
    }
  }
}

/// Solves a x = b in place of b. `divide(k)` is to do b[k] /= a(k, k), and `eliminate(i, k)`
/// b[i] -= a(i, k) * b[k].
template <class Divide, class Eliminate>
void substitute_in_place(std::int64_t side, linalg::Triangle triangle, Divide divide,
                         Eliminate eliminate) {
  const auto row = [&](std::int64_t step) {
    return triangle == linalg::Triangle::lower ? step : side - 1 - step;
  };
  for (std::int64_t step = 0; step < side; ++step) {
    divide(row(step));
    for (std::int64_t later = step + 1; later < side; ++later) eliminate(row(later), row(step));
  }
}

}  // namespace adjoin::detail
