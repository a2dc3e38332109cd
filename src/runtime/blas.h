#pragma once

#include "runtime/context.h"

namespace adjoin::runtime {

/// The product by OpenBLAS, with the same bits on any number of threads. False if a side is longer
/// than its 32-bit sizes can say.
bool blas_dot(const DotCall& call, int threads) noexcept;

}  // namespace adjoin::runtime
