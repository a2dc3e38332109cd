// The functions of <cmath> that `Scalar` cannot hand to an array function of the same name.
#include "library/compose.h"
#include "library/primitives.h"
#include "library/scalar/access.h"

namespace adjoin {
namespace {

/// Scaling by a power of two is exact, and keeps the squares in range without a division.
Scalar length_of(const Scalar& a, const Scalar& b, const Scalar& c) {
  const Scalar size = abs(a) + abs(b) + abs(c);
  const auto by_size = [&](double if_huge, double if_tiny) {
    return select(size > 0x1p400, if_huge, select(size < 0x1p-400, if_tiny, 1));
  };
  const Scalar scale = by_size(0x1p-600, 0x1p600);
  const auto scaled_square = [&](const Scalar& x) { return (x * scale) * (x * scale); };
  return sqrt(scaled_square(a) + scaled_square(b) + scaled_square(c)) * by_size(0x1p600, 0x1p-600);
}

}  // namespace

Array detail::c_math::round(const Operand& x) {
  // Adding exactly 0.5 would round the float just below 0.5 up to 1.
  return trunc(x + copysign(std::nextafter(0.5, 0.0), x));
}

double detail::c_math::minimum(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double detail::c_math::maximum(double a, double b) { return b < a || std::isnan(a) ? a : b; }

Scalar detail::c_math::hypot(const Scalar& a, const Scalar& b, const Scalar& c, Location where) {
  if (!is_within_eigen(where)) note(where);
  const auto is_constant = [](const Scalar& x) { return ScalarAccess::is_constant(x); };
  if (is_constant(a) && is_constant(b) && is_constant(c)) return length_of(a, b, c);
  // A custom rule keeps the scaling out of the derivative, and makes it zero at the origin.
  const auto value = [](const Leaves& x) { return Leaves{Operand(length_of(x[0], x[1], x[2]))}; };
  const auto rule = [](const Leaves& x, const Leaves& length, const Leaves& tangents) {
    const Array divisor = adjoin::where(length[0] == 0, HUGE_VAL, length[0]);
    const auto term = [&](std::size_t k) { return tangents[k] * (x[k] / divisor); };
    return Leaves{term(0) + term(1) + term(2)};
  };
  return library::with_derivative({Operand(a), Operand(b), Operand(c)}, value, rule)[0];
}

Scalar Scalar::category() const {
  const Scalar size = abs(*this);
  const Scalar finite =
      select(size < std::numeric_limits<double>::min(), FP_SUBNORMAL, Scalar(FP_NORMAL));
  const Scalar nonzero = select(isnan(size), FP_NAN, select(isinf(size), FP_INFINITE, finite));
  return select(size == 0, FP_ZERO, nonzero);
}

}  // namespace adjoin
