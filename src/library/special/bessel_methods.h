// Bessel functions of a real order v >= 0 at x >= 0, for f64 scalars.
#pragma once

#include "library/special/series.h"

namespace adjoin::special {

/// The sum of q^k / (k! (v + 1) ... (v + k)).
Array bessel_series(X v, X q);
/// Whether J_v(x) is best found from that series.
Array is_in_series_range(X v, X x);

struct Cylinder {
  Array j;
  Array y;
};
Cylinder bessel_j_and_y(X v, X x);

/// With `scaled`, I is multiplied by exp(-x) and K by exp(x).
enum class Scaling : bool { none, scaled };
Array bessel_i(X v, X x, Scaling scaling);
Array bessel_k(X v, X x, Scaling scaling);

}  // namespace adjoin::special
