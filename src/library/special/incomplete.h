// What the incomplete gamma and beta functions share with each other and with the samplers. All of
// it is for f64 scalars.
#pragma once

#include "library/special/series.h"

namespace adjoin::special {

enum class End : bool { lower, upper };

/// One tail of a distribution, which is not near 1, as factor * exp(exponent).
struct Tail {
  Array exponent;
  Array factor;
  Array is_upper;

  Array probability(End end) const;
  /// The tail at x of a density that goes as a power of x, whose lower tail is
  /// exp(exponent) (1 + rest).
  static Tail from_power(X exponent, X rest);
};

/// A tail at x, and the logarithm of the lower tail's slope in log(x).
using TailAndSlope = std::pair<Tail, Array>;
/// The x > 0 at which that tail has probability p. The density of log(x) must be
/// log-concave.
Array invert_tail(X p, End end, X start, FunctionRef<TailAndSlope(X)> at);

/// log(x^a exp(-x) / gamma(a)). It takes log(x) too, since x may have underflowed.
Array log_gamma_kernel(X a, X x, X log_x);
/// log(x^a y^b / beta(a, b)), where y = 1 - x.
Array log_beta_kernel(X a, X b, X x, X y);
/// exp(x) x^-a times the upper incomplete gamma function, for x > a + 1.
Array scaled_upper_gamma(X a, X x);
/// The slope in a of the logarithm of a quantile of the gamma distribution.
Array log_gamma_quantile_slope(X a, X log_x);

}  // namespace adjoin::special
