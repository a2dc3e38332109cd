#pragma once

#include "runtime/context.h"

namespace adjoin::kernels {

/// The product by OpenBLAS, with the same bits on any number of threads. No size may be zero, and
/// the bias is left out. False if a side is longer than its 32-bit sizes can say. Throws
/// std::bad_alloc.
bool blas_dot(const runtime::DotCall& call, bool adds, int threads);

}  // namespace adjoin::kernels
