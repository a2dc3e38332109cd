// The functions of <cmath> that are not one op of the IR.
#include <numbers>

#include "library/compose.h"
#include "library/scalar/access.h"
#include "trace/record/watcher.h"

namespace adjoin {
namespace {

using detail::Number;
using detail::ScalarAccess;
using detail::ScalarOp;
using library::X;

Scalar applied(ScalarOp op, const Scalar& a, const Scalar& b = 0, const Scalar& c = 0) {
  return ScalarAccess::scalar(record::compute(
      op, {ScalarAccess::number(a), ScalarAccess::number(b), ScalarAccess::number(c)}));
}

/// By the recurrence up to 12, and then the asymptotic series.
double digamma_of(double x) {
  if (x <= 0) {
    const double rest = x - std::round(x);
    return rest == 0 ? NAN
                     : digamma_of(1 - x) - (std::numbers::pi / std::tan(std::numbers::pi * rest));
  }
  double shift = 0;
  while (x < 12) shift += 1 / x++;
  const double square = 1 / (x * x);
  double series = 0;
  for (const double term :
       {1.0 / 12, -691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = (series + term) * square;
  return std::log(x) - (0.5 / x) - series - shift;
}

double polygamma_of(double x, double order, double /*unused*/) {
  if (order == 0) return digamma_of(x);
  const trace::Trace::Suspension apart;
  return special::polygamma(static_cast<int>(order), x).item();
}

Array polygamma_on_arrays(X x, X order) {
  const std::optional<ir::Scalar> known = trace::constant_scalar(order);
  return known && known->as_double() == 0 ? digamma(x)
                                          : special::polygamma(astype(order, DType::i64), x);
}

const bool are_defined = [] {
  record::define({.op = ScalarOp::erfc,
                  .arity = 1,
                  .value = [](double x, double, double) { return std::erfc(x); },
                  .on_arrays = [](X x, X) { return erfc(x); },
                  .slope =
                      [](Number x, Number, Number) {
                        const Scalar at = ScalarAccess::scalar(x);
                        return ScalarAccess::number(exp(-(at * at)) *
                                                    (-2 * std::numbers::inv_sqrtpi));
                      }});
  record::define({.op = ScalarOp::lgamma,
                  .arity = 1,
                  .value =
                      [](double x, double, double) {
                        int sign = 0;
                        return lgamma_r(x, &sign);
                      },
                  .on_arrays = [](X x, X) { return lgamma(x); },
                  .slope = [](Number x, Number,
                              Number) { return record::compute(ScalarOp::polygamma, {x}); }});
  record::define({.op = ScalarOp::tgamma,
                  .arity = 1,
                  .value = [](double x, double, double) { return std::tgamma(x); },
                  .on_arrays = [](X x, X) { return special::gamma(x); },
                  .slope =
                      [](Number x, Number, Number result) {
                        return record::compute(ScalarOp::multiply,
                                               {result, record::compute(ScalarOp::polygamma, {x})});
                      }});
  record::define({.op = ScalarOp::polygamma,
                  .arity = 2,
                  .value = polygamma_of,
                  .on_arrays = polygamma_on_arrays,
                  .slope = [](Number x, Number order, Number) {
                    return record::compute(ScalarOp::polygamma, {x, {order.value + 1}});
                  }});
  return true;
}();

Scalar ignoring_nan(const Scalar& a, const Scalar& b, const Scalar& otherwise) {
  return select(isnan(a), b, select(isnan(b), a, otherwise));
}

}  // namespace

namespace detail::c_math {

Scalar round(const Scalar& x, Location where) {
  note_unless_in_eigen(where);
  // Adding exactly 0.5 would round the float just below 0.5 up to 1.
  return trunc(x + copysign(std::nextafter(0.5, 0.0), x));
}

Scalar exp2(const Scalar& x, Location where) { return c_math::pow(2, x, where); }

Scalar pow(const Scalar& a, const Scalar& b, Location where) {
  note_unless_in_eigen(where);
  if (ScalarAccess::is_constant(b) && !ScalarAccess::is_constant(a)) {
    // As for arrays: each product rounds, so only short chains are as accurate as pow.
    const double exponent = b.value();
    if (exponent == -1) return 1 / a;
    if (exponent == 0) return 1;
    if (exponent == 1) return a;
    if (exponent == 2 || exponent == 3 || exponent == 4) {
      const Scalar square = a * a;
      return exponent == 2 ? square : square * (exponent == 3 ? a : square);
    }
  }
  return applied(ScalarOp::pow, a, b);
}

Scalar fmod(const Scalar& a, const Scalar& b, Location where) {
  note_unless_in_eigen(where);
  // Unlike `abs`, this keeps the slope at zero.
  const Comparison is_negative = signbit(a);
  const Scalar magnitude = applied(ScalarOp::remainder, select(is_negative, -a, a), abs(b));
  return select(is_negative, -magnitude, magnitude);
}

Scalar fmin(const Scalar& a, const Scalar& b, Location where) {
  return ignoring_nan(a, b, min(a, b, where));
}

Scalar fmax(const Scalar& a, const Scalar& b, Location where) {
  return ignoring_nan(a, b, max(a, b, where));
}

Scalar fma(const Scalar& a, const Scalar& b, const Scalar& c, Location where) {
  note_unless_in_eigen(where);
  return applied(ScalarOp::fma, a, b, c);
}

/// Scaling by a power of two is exact, and keeps the squares in range without a division.
Scalar hypot(const Scalar& a, const Scalar& b, const Scalar& c, Location where) {
  note_unless_in_eigen(where);
  const auto magnitude = [](const Scalar& x) { return select(x < 0, -x, x); };
  const Scalar size = magnitude(a) + magnitude(b) + magnitude(c);
  const auto by_size = [&](double if_huge, double if_tiny) {
    return select(size > 0x1p400, if_huge, select(size < 0x1p-400, if_tiny, 1));
  };
  const Scalar scale = by_size(0x1p-600, 0x1p600);
  const auto scaled = [&](const Scalar& x) { return ScalarAccess::number(x * scale); };
  return ScalarAccess::scalar(length_of(std::array{scaled(a), scaled(b), scaled(c)})) *
         by_size(0x1p600, 0x1p-600);
}

Scalar ldexp(const Scalar& x, int exponent, Location where) {
  if (ScalarAccess::is_constant(x)) return std::ldexp(x.value(), exponent);
  note_unless_in_eigen(where);
  // A factor must be a normal number. The odd part goes first, so that only the last can round.
  constexpr int step = 1022;
  const int within_range = std::clamp(exponent, -3 * step, 3 * step);
  Scalar result = x * std::ldexp(1, within_range % step);
  for (int k = 0; k < std::abs(within_range / step); ++k)
    result *= std::ldexp(1, exponent < 0 ? -step : step);
  return result;
}

Scalar frexp(const Scalar& x, int* exponent, Location where) {
  note_unless_in_eigen(where);
  const Scalar size = abs(x);
  *exponent = 0;
  if (!((size > 0) & isfinite(size))) return x;
  std::frexp(peek(x), exponent);
  const Scalar fraction = c_math::ldexp(x, -*exponent, {});
  // This branch is what compiled code checks the exponent by.
  invariant((abs(fraction) >= 0.5) & (abs(fraction) < 1), "frexp has the wrong exponent");
  if (BranchWatcher* watcher = cursor.watcher) watcher->saw_number(*exponent);
  return fraction;
}

Scalar fpclassify(const Scalar& x) {
  const Scalar size = abs(x);
  const Scalar finite =
      select(size < std::numeric_limits<double>::min(), FP_SUBNORMAL, Scalar(FP_NORMAL));
  const Scalar nonzero = select(isnan(size), FP_NAN, select(isinf(size), FP_INFINITE, finite));
  return select(size == 0, FP_ZERO, nonzero);
}

}  // namespace detail::c_math
}  // namespace adjoin
