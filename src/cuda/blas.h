// Large dots, computed by cuBLAS, which is loaded on first use.
#pragma once

#include <span>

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

    friend bool operator==(const Form&, const Form&) = default;
  };

  Form form;
  DevicePointer a;
  DevicePointer b;
  DevicePointer product;
};

/// The dots must be independent. Those with the same `Form` and evenly spaced arrays are batched
/// into one call.
void multiply(const Session& session, std::span<const Dot> dots);

}  // namespace adjoin::cuda
