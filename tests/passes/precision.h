// The float types, and errors in units of their last place.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runtime/scalar.h"
#include "support/non_finite.h"

namespace adjoin::passes {

using Numbers = std::vector<double>;

struct Precision {
  DType dtype;
  int digits;
  int min_exponent;  // Of the smallest normal number.
  int max_exponent;  // Of the largest.

  double round(long double x) const {
    return runtime::Scalar::from_double(dtype, static_cast<double>(x)).as_double();
  }
  double smallest() const { return std::ldexp(1.0, min_exponent - digits + 1); }
  double largest() const { return std::ldexp(2 - std::ldexp(1.0, 1 - digits), max_exponent); }

  /// Infinite unless NaN is given for NaN, and zeros and infinities have the right sign.
  double ulps(double got, long double want) const {
    if (std::isnan(got) || std::isnan(want)) {
      return std::isnan(got) && std::isnan(want) ? 0 : infinity;
    }
    if (std::signbit(got) != std::signbit(want)) return infinity;
    if (got == round(want)) return 0;
    if (want == 0 || std::isinf(want)) return infinity;
    const long double beyond = std::ldexp(1.0L, max_exponent + 1);
    const long double finite = std::isinf(got) ? std::copysign(beyond, got) : got;
    const int exponent = std::max(std::ilogb(want), min_exponent);
    return static_cast<double>(std::ldexp(std::abs(finite - want), digits - 1 - exponent));
  }
};

inline constexpr std::array<Precision, 4> precisions = {{{DType::f64, 53, -1022, 1023},
                                                         {DType::f32, 24, -126, 127},
                                                         {DType::f16, 11, -14, 15},
                                                         {DType::bf16, 8, -126, 127}}};

inline Numbers special_values(const Precision& precision) {
  const double largest = precision.largest();
  const double smallest = precision.smallest();
  const double normal = std::ldexp(1.0, precision.min_exponent);
  const double last_odd = std::ldexp(1.0, precision.digits) - 1;
  const double epsilon = std::ldexp(1.0, 1 - precision.digits);
  Numbers values = {not_a_number};
  for (const double x : {0.0, smallest, 3 * smallest, normal - smallest, normal, epsilon, 0.5,
                         1 - (epsilon / 2), 1.0, 1 + epsilon, 2.0, 2.5, 3.0, std::log(largest),
                         std::log(smallest), last_odd, last_odd + 1, largest, infinity}) {
    values.push_back(precision.round(x));
    values.push_back(precision.round(-x));
  }
  return values;
}

}  // namespace adjoin::passes
