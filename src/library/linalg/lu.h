// The LU factors of one square matrix, small or large. Nothing here can be differentiated.
#pragma once

#include "library/linalg/small.h"
#include "library/linalg/solver.h"

namespace adjoin::linalg {

/// A tree. It holds `unrolled`, or else the results of LAPACK's routine.
struct Lu {
  std::optional<small::Lu> unrolled;
  Leaves from_lapack;

  static Lu factor(X a);
  /// `b` is a matrix, and both are real.
  Array solve(X b, System system) const;
  /// The determinant is the product of these two.
  Array pivots() const;
  Array parity() const;
};

/// For a routine that solves the system, and sees the transpose of its matrix.
int routine_flags(System system);

}  // namespace adjoin::linalg
