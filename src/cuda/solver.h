// Large factorisations, computed in place by cuSOLVER, which is loaded on first use. Pivots are
// 32-bit, and count from 1.
#pragma once

#include "cuda/blas.h"

namespace adjoin::cuda {

bool has_solver();

/// Gives the lower factor, or all NaN if the matrix is not positive definite. It waits to find out.
void factorise_cholesky(const Session& session, const LinearSystem& system);
void factorise_lu(const Session& session, const LinearSystem& system, DevicePointer pivots);
/// The system's matrix holds the factors.
void solve_lu(const Session& session, const LinearSystem& system, DevicePointer pivots);

}  // namespace adjoin::cuda
