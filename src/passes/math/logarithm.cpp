// log, and the functions that are made from it.
// With s = (m - 1) / (m + 1), log m = 2 atanh s = 2 (s + s^3 / 3 + ...).
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

// (2 atanh(s) - 2 s) / s^3 in s^2, for |s| <= 3 - 2 sqrt(2).
constexpr std::array log_f32 = {0.666667759, 0.399775803, 0.298709273};
constexpr std::array log_f64 = {0.6666666666666734,  0.39999999999416525, 0.2857142874207037,
                                0.22222198599475232, 0.18183563194183333, 0.15314074908774353,
                                0.1479574300705654};
// (atanh(s) - s - s^3 / 3) / s^5 in s^2, likewise.
constexpr std::array atanh_tail = {0.20000000000001128, 0.14285714285049786, 0.11111111259963112,
                                   0.0909089218335528,  0.07693378676441437, 0.0662840860779134,
                                   0.06598166858634238};

/// A power multiplies the error of a mantissa's logarithm, which is then still under an ulp.
constexpr double largest_modest_power = 2.5;

/// x = 2^exponent * mantissa, with sqrt(1/2) <= mantissa < sqrt(2).
struct Split {
  Expr exponent;
  Expr mantissa;
};

/// For a positive normal x. `lowered` is `exponent_origin` plus whatever to take off the exponent.
Split split_normal(Expr x, Expr lowered) {
  const Format format = format_of(x);
  const Expr lowest_mantissa = bits_of(x.like(std::numbers::sqrt2 / 2));
  const Expr carried = bits_of(x) + (bits_of(x.like(1)) - lowest_mantissa);
  const Expr fraction = carried & ((std::int64_t{1} << format.fraction_bits) - 1);
  const Expr shifted = (carried >> format.fraction_bits) | bits_of(x.like(format.shifter));
  return {shifted.bitcast(x.dtype()) - lowered, (fraction + lowest_mantissa).bitcast(x.dtype())};
}

double exponent_origin(Expr x) { return format_of(x).shifter + format_of(x).bias; }

Split split(Expr x) {
  const Format format = format_of(x);
  const Expr is_subnormal = x < std::ldexp(1.0, 1 - format.bias);
  const Expr normal = select(is_subnormal, x * std::ldexp(1.0, format.fraction_bits), x);
  const double origin = exponent_origin(x);
  return split_normal(normal,
                      select(is_subnormal, x.like(origin + format.fraction_bits), x.like(origin)));
}

// 2 s = f - s f, which leaves the exact f as the leading term and shrinks the error of s.
Expr log_of_mantissa(Expr m) {
  const Expr f = m - 1.0;
  const Expr s = f / (m + 1.0);
  const Expr z = s * s;
  const Expr series = f.dtype() == DType::f32 ? horner(z, log_f32) : polynomial(z, z * z, log_f64);
  return fma(s, fma(series, z, -f), f);
}

Expr log_of(const Split& x) {
  return fma(x.exponent, std::numbers::ln2, log_of_mantissa(x.mantissa));
}

/// `log` where x is positive and finite, and what C gives elsewhere.
Expr with_special_logs(Expr x, Expr log) {
  const Expr at_edge = select(equal(x, 0.0), x.like(-infinity), x.like(not_a_number));
  const Expr if_positive = select(x < infinity, log, x);
  return select(x <= 0.0, at_edge, if_positive);
}

/// A number with about twice the precision of its type: high + low.
struct Wide {
  Expr high;
  Expr low;
};

Wide exact_product(Expr a, Expr b) {
  const Expr high = a * b;
  return {high, fma(a, b, -high)};
}

/// Needs |large| >= |small|, or a zero `large`.
Wide exact_sum(Expr large, Expr small) {
  const Expr high = large + small;
  return {high, small - (high - large)};
}

/// (m - 1) / (m + 1), whose 1 / (m + 1) is (1 - s) / 2 and needs no second division.
Wide wide_ratio(Expr m) {
  const Expr f = m - 1.0;
  const Wide divisor = exact_sum(m.like(1), m);
  const Expr s = f / divisor.high;
  const Expr remainder = fma(-s, divisor.low, fma(-s, divisor.high, f));
  return {s, remainder * fma(s, -0.5, 0.5)};
}

/// log x of an f64 to about 64 bits, since pow multiplies its error by up to 745.
Wide wide_log(const Split& x) {
  constexpr double third_low = 0x1.5555555555555p-56;
  // The high part has 42 bits, so that its product with any exponent is exact.
  constexpr double ln2_high = 0x1.62e42fefa38p-1;
  constexpr double ln2_low = 0x1.ef35793c7673p-45;

  const Wide s = wide_ratio(x.mantissa);
  const Wide square = exact_product(s.high, s.high);
  const Wide cube = exact_product(square.high, s.high);
  const Wide cubic_term = exact_product(cube.high, s.high.like(1.0 / 3));
  const Wide atanh = exact_sum(s.high, cubic_term.high);

  const Expr z = square.high;
  const Expr z_squared = z * z;
  Expr low = atanh.low + cubic_term.low;
  low = fma(fma(square.low, s.high, cube.low), 1.0 / 3, low);
  low = fma(s.low, z_squared + z + 1.0, low);
  low = fma(cube.high, fma(polynomial(z, z_squared, atanh_tail), z, third_low), low);

  const Wide sum = exact_sum(x.exponent * ln2_high, atanh.high + atanh.high);
  return exact_sum(sum.high, fma(low, 2.0, fma(x.exponent, ln2_low, sum.low)));
}

/// log x with the error of its mantissa's logarithm alone, however large the exponent is.
Wide log_with_exact_exponent(const Split& x) {
  // The high part has few enough bits for its product with any exponent to be exact.
  const double ln2_high = x.mantissa.dtype() == DType::f32 ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
  const double ln2_low = x.mantissa.dtype() == DType::f32 ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45;
  const Wide sum = exact_sum(x.exponent * ln2_high, log_of_mantissa(x.mantissa));
  return exact_sum(sum.high, fma(x.exponent, ln2_low, sum.low));
}

/// a^y for a >= 0, except where y log a is zero times infinity.
Expr positive_power(Expr a, Expr y) {
  const bool is_modest =
      y.value()->is_constant() && std::abs(y.value()->scalar.as_double()) <= largest_modest_power;
  if (a.dtype() == DType::f32 && !is_modest) {
    const Expr wide = a.cast(DType::f64);
    const Expr log = log_of(split_normal(wide, wide.like(exponent_origin(wide))));
    const Expr product = y.cast(DType::f64) * with_special_logs(wide, log);
    const Expr high = product.cast(DType::f32);
    return exp_of_sum(high, (product - high.cast(DType::f64)).cast(DType::f32));
  }
  const Wide log = is_modest ? log_with_exact_exponent(split(a)) : wide_log(split(a));
  const Wide product = exact_product(y, with_special_logs(a, log.high));
  return exp_of_sum(product.high, fma(y, log.low, product.low));
}

std::optional<Expr> small_constant_power(Expr x, Expr y) {
  if (!y.value()->is_constant()) return std::nullopt;
  const double exponent = y.value()->scalar.as_double();
  if (exponent == -1) return 1.0 / x;
  if (exponent == 1) return x;
  if (exponent != 2 && exponent != 3 && exponent != 4) return std::nullopt;
  const Expr square = x * x;
  if (exponent == 2) return square;
  return square * (exponent == 3 ? x : square);
}

/// log1p(excess), or log(2 a) where `a` is so large that `excess` may have overflowed.
Expr log1p_or_log_of_twice(Expr excess, Expr a) {
  const Expr is_moderate = a < 0x1p60;
  return log1p(select(is_moderate, excess, a)) +
         select(is_moderate, a.like(0), a.like(std::numbers::ln2));
}

Expr is_whole(Expr x) { return equal(x.apply(OpCode::trunc), x); }

}  // namespace

Expr log(Expr x) { return with_special_logs(x, log_of(split(x))); }

Expr log1p(Expr x) {
  const Expr sum = x + 1.0;
  const Expr lost = x - (sum - 1.0);
  const Expr log = log_of(split_normal(sum, x.like(exponent_origin(x))));
  const Expr result = with_special_logs(sum, log + lost / sum);
  return select(equal(x, 0.0), x, result);
}

Expr log2(Expr x) {
  const Split parts = split(x);
  return with_special_logs(
      x, fma(log_of_mantissa(parts.mantissa), std::numbers::log2e, parts.exponent));
}

// The small terms are added first, so that powers of ten have whole logarithms.
Expr log10(Expr x) {
  constexpr long double of_two =
      std::numbers::ln2_v<long double> / std::numbers::ln10_v<long double>;
  const Split parts = split(x);
  const Expr rest = fma(log_of_mantissa(parts.mantissa), std::numbers::log10e,
                        parts.exponent * low_part(of_two, x));
  return with_special_logs(x, fma(parts.exponent, static_cast<double>(of_two), rest));
}

Expr asinh(Expr x) {
  const Expr a = abs(x);
  return copysign(log1p_or_log_of_twice(fma(a, a / (sqrt(fma(a, a, 1.0)) + 1.0), a), a), x);
}

Expr acosh(Expr x) {
  const Expr t = x - 1.0;
  return select(x < 1.0, x.like(not_a_number),
                log1p_or_log_of_twice(t + sqrt(fma(t, t, t + t)), x));
}

Expr atanh(Expr x) {
  const Expr a = abs(x);
  const Expr twice = a + a;
  const Expr ratio = twice / (1.0 - a);
  return copysign(log1p(select(a < 0.5, fma(a, ratio, twice), ratio)) * 0.5, x);
}

Expr pow(Expr x, Expr y) {
  if (const std::optional<Expr> product = small_constant_power(x, y)) return *product;
  const Expr a = abs(x);
  const Expr power = positive_power(a, y);
  const Expr magnitude = select(equal(y, 0.0) | equal(a, 1.0), x.like(1), power);

  const Expr whole = is_whole(y);
  const Expr odd = whole & ~is_whole(y * 0.5);
  const Expr has_no_real_power = (x < 0.0) & (a < infinity) & ~whole;
  const Expr with_sign = select(odd, copysign(magnitude, x), magnitude);
  return select(has_no_real_power, x.like(not_a_number), with_sign);
}

}  // namespace adjoin::passes::math
