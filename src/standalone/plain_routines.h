// Eigenvalues, singular values and sorting as plain loops, for code that has no LAPACK. The
// other routines are in loops/linalg/routine_loops.h.
//
// library/linalg/small.h has these factorisations too, but unrolled element by element. That needs
// constant sizes, and its code grows with their cube.
#pragma once

#include "library/compose.h"

namespace adjoin::standalone {

/// What the routine of kernels/routines.h gives, except for rounding and the signs of eigenvectors
/// and singular vectors. `results` has arrays of the results' types.
library::Leaves plain_routine(std::string_view name, const library::Leaves& operands,
                              const library::Leaves& results);

}  // namespace adjoin::standalone
