// LAPACK's routines and sorting as plain loops, for exported code, which links no LAPACK.
//
// library/linalg/small.h has these factorisations too, but unrolled element by element. That needs
// constant sizes, and its code grows with their cube.
#pragma once

#include "library/compose.h"

namespace adjoin::standalone {

/// What the routine of kernels/routines.h gives, except for rounding and the signs of eigenvectors
/// and singular vectors. `results` has arrays of the results' types.
library::Leaves plain_routine(std::string_view name, std::int64_t flags,
                              const library::Leaves& operands, const library::Leaves& results);

}  // namespace adjoin::standalone
