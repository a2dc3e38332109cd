#pragma once

#include "library/special/series.h"

namespace adjoin::special {

/// (x - log(1 + x)) / x^2, for x from -1/2 to 1.
Array log1p_curvature(X x);
/// x log(x / y) + gap, where gap = y - x, which the caller may know better than y.
Array deviance(X x, X y, X gap);

}  // namespace adjoin::special
