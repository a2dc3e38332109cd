// The step of Jacobi's methods for eigenvalues and singular values.
#pragma once

#include "library/linalg/common.h"

namespace adjoin::linalg {

/// The plane rotation that makes [[p, off], [off, q]] diagonal, or none unless it `is_needed`.
struct Rotation {
  Array tangent;
  Array cosine;
  Array sine;

  Rotation(X p, X q, X off, X is_needed) {
    const Array cotangent = (q - p) / (2 * off);
    const Array magnitude = 1 / (abs(cotangent) + sqrt(square(cotangent) + 1));
    tangent = where(is_needed, copysign(magnitude, cotangent), 0);
    cosine = 1 / sqrt(square(tangent) + 1);
    sine = tangent * cosine;
  }

  void apply(Array& x, Array& y) const {
    const Array first = (cosine * x) - (sine * y);
    y = (sine * x) + (cosine * y);
    x = first;
  }

  void apply(Leaves& x, Leaves& y) const {
    for (std::size_t i = 0; i < x.size(); ++i) apply(x[i], y[i]);
  }
};

}  // namespace adjoin::linalg
