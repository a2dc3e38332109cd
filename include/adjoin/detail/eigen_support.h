// What the library computes for Eigen's sake. It needs none of Eigen's headers.
#pragma once

#include "adjoin/scalar.h"

namespace adjoin::detail {

/// sqrt(x). Eigen writes every norm that way, so the root of a sum of squares is `aj::norm`.
Scalar root_or_norm(const Scalar& x);

}  // namespace adjoin::detail
