// Parts of the gamma function for f64 scalars, in forms that do not cancel.
#pragma once

#include "library/special/series.h"

namespace adjoin::special {

/// From here on, the asymptotic series for lgamma and digamma reach full precision.
inline constexpr int asymptotic = 10;

/// What Stirling's formula leaves of lgamma(a), in the asymptotic range.
Array stirling_error(X a);
/// lgamma(1 + a) for |a| <= 1.
Array log_gamma_1p(X a);
/// lgamma(a + m) - lgamma(a), where both arguments are positive.
Array log_rising(X a, X m);
/// For positive arguments.
Array log_beta(X a, X b);

}  // namespace adjoin::special
