// Differences, quadrature, interpolation, polynomials and approximate equality.
#pragma once

#include <optional>

#include "adjoin/array.h"

namespace adjoin {

/// Each element minus the one before it, repeated `order` times. On bool, whether they differ.
Array diff(const Operand& x, int order = 1, int axis = -1);

/// The integral of `y` by the trapezoidal rule. `x` is the spacing, if it is a scalar, and
/// otherwise the places of the samples: a vector, or an array that broadcasts with `y`.
Array trapezoid(const Operand& y, const Operand& x = Operand(1, {}), int axis = -1);

struct InterpOptions {
  /// The values beyond the ends. By default, those at the ends.
  std::optional<Array> left;
  std::optional<Array> right;
};
/// The piecewise linear function through (`xp`, `fp`) at `x`. `xp` must ascend.
Array interp(const Operand& x, const Operand& xp, const Operand& fp,
             const InterpOptions& options = {});

/// The coefficients run along their first axis, from the highest power down.
Array polyval(const Operand& coefficients, const Operand& x);

struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};
/// abs(a - b) <= atol + rtol * abs(b). An infinity is close only to itself.
Array isclose(const Operand& a, const Operand& b, const CloseOptions& options = {});
/// Whether `isclose` holds for all the elements.
Array allclose(const Operand& a, const Operand& b, const CloseOptions& options = {});

struct NanToNumOptions {
  double nan = 0;
  /// By default, the largest and the lowest finite values.
  std::optional<double> posinf;
  std::optional<double> neginf;
};
/// Replaces NaN and the infinities by numbers.
Array nan_to_num(const Operand& x, const NanToNumOptions& options = {});

}  // namespace adjoin
