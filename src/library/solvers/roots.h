// What `custom_root` and `custom_linear_solve` share.
#pragma once

#include "adjoin/implicit.h"

namespace adjoin::detail {

/// Solves with `map`, which is the equation's derivative in the unknowns or else its transpose.
using DirectedSolver =
    std::function<Leaves(const LinearMap& map, const Leaves& y, bool transposed)>;

/// `solution`, which is real, with the derivatives of a root of `f`.
Leaves at_real_root(FlatFunction f, const FlatTree& solution, const DirectedSolver& solver,
                    Location where);

}  // namespace adjoin::detail
