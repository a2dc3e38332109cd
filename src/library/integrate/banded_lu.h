// L D U factors of a matrix with a few bands, with no pivoting. Each sweep is a scan whose state is
// some scalars, which makes it several times faster than `SparseLu`. It is differentiated as it is.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

/// Element i of each vector belongs to row i, and the bands go from left to right.
struct BandedLu {
  Leaves lower;
  Array inverse_pivots;
  Leaves upper;

  /// There are as many bands below the diagonal as above. What lies outside the matrix is zero.
  static BandedLu factor(const Leaves& bands);
  /// Row i stands for element `order(i)` of `b` and of the result.
  Array solve(X b, X order) const;
};

}  // namespace adjoin::integrate
