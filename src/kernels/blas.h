#pragma once

#include "runtime/context.h"

namespace adjoin::kernels {

/// Computes the product with OpenBLAS, with the same bits on any number of threads. No size may be
/// zero, and the bias is ignored. Returns false if a size does not fit OpenBLAS's 32-bit integers.
/// Throws std::bad_alloc.
bool blas_dot(const runtime::DotCall& call, bool adds, int threads);

}  // namespace adjoin::kernels
