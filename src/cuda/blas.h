// Large dots and triangular solves, computed by cuBLAS, which is loaded on first use.
#pragma once

#include <vector>

#include "cuda/gpu.h"
#include "support/dtype.h"

namespace adjoin::cuda {

/// product = a b, row-major, of f32 or f64.
struct Dot {
  struct Form {
    DType dtype;
    bool a_transposed;
    bool b_transposed;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t depth;
  };

  Form form;
  DevicePointer a;
  DevicePointer b;
  DevicePointer product;
};

/// One of the loops around a dot.
struct Repetition {
  std::int64_t count;
  /// From one iteration to the next, in bytes: of a, of b and of the product.
  std::array<std::int64_t, 3> steps;
};

/// The loops are independent, and outermost first. As many of them as are evenly spaced make one
/// batched call.
void multiply(const Session& session, const Dot& first, std::vector<Repetition> loops);

/// Column-major, as in kernels/routines.h.
struct LinearSystem {
  DType dtype;
  std::int64_t rows;
  DevicePointer matrix;
  bool is_transposed = false;
  /// The right-hand sides, which the solutions replace.
  std::int64_t side_count = 0;
  DevicePointer sides = 0;
};

void solve_triangular(const Session& session, const LinearSystem& system, bool is_upper);

/// The libraries count in 32 bits. Throws ValueError for a larger size.
int library_size(const Session& session, std::int64_t size);

}  // namespace adjoin::cuda
