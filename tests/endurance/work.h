// Work that reaches each lock and cache that threads share. Each checks its own result.
#pragma once

#include "support/arrays.h"

namespace adjoin::test {

/// Traces, differentiates and compiles a function that no other `variant` gives, with a callee.
inline bool compile_anew(int variant) {
  const double rate = 1 + (variant * 1e-3);
  const auto scale = function("scale", [=](const Array& x) { return x * rate; });
  const auto f = [&](const Array& x) { return sum(scale(x) * scale(x)); };
  return is_close(jit(grad(f))(ones({5})), full({5}, 2 * rate * rate));
}

/// Uses the memory pool, OpenMP, oneDNN, BLAS and LAPACK.
inline bool call_libraries(int variant) {
  static const auto f = jit(
      [](const Array& x) {
        const Array single = astype(x, DType::f32);
        const Array inverse = linalg::inv(eye(x.shape(0)) * 2);
        return mean(matmul(single, single)) + mean(matmul(x, x)) + sum(matmul(inverse, x));
      },
      {.threads = 2, .dynamic_axes = {{0, 0, "n"}, {0, 1, "n"}}});
  const int side = 100 + (variant % 7);
  return is_close(f(ones({side, side})), Array((2.0 * side) + (0.5 * side * side)), 1e-6);
}

/// Large enough to be compiled, and then found among the recent programs.
inline bool compute_at_once(int variant) {
  const int count = 30'000 + (variant % 3);
  return sum(ones({count}) * 2.0).item() == 2.0 * count;
}

}  // namespace adjoin::test
