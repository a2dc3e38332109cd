// exp, and the functions that are made from it.
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

struct Constants {
  double ln2_high;
  double ln2_low;
  /// Past these, exp has rounded to zero or overflowed.
  double underflow;
  double overflow;
  /// Past this, e^-x is lost when it is added to 1.
  double negligible;
  /// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2.
  std::vector<double> expm1;
  /// Past this, erf has rounded to 1.
  double erf_limit;
  /// -log(erfc(x)) / x - 1, for 0 <= x <= erf_limit.
  std::vector<double> log_erfc;
};

const Constants& constants_for(Expr x) {
  static const Constants f32 = {
      .ln2_high = 0x1.62e43p-1,
      .ln2_low = -0x1.05c61p-29,
      .underflow = -105,
      .overflow = 89,
      .negligible = 18,
      .expm1 = {0.49999997, 0.166665435, 0.0416672006, 0.00836653821, 0.00138825283},
      .erf_limit = 4,
      .log_erfc = {0.128379181, 0.636618614, 0.102787577, -0.0191979669, -6.32305164e-05,
                   0.00155749498, -0.000567053736, 9.78160315e-05, -6.91306923e-06}};
  static const Constants f64 = {
      .ln2_high = 0x1.62e42fefa39efp-1,
      .ln2_low = 0x1.abc9e3b39803fp-56,
      .underflow = -746,
      .overflow = 710,
      .negligible = 40,
      .expm1 = {0.5000000000000006, 0.16666666666666588, 0.04166666666657656, 0.008333333333389615,
                0.0013888888931631372, 0.00019841269718952052, 2.4801505188937746e-05,
                2.7557407506101864e-06, 2.762607340086404e-07, 2.5053817270939296e-08},
      .erf_limit = 6,
      .log_erfc = {0.1283791670955125,      0.6366197723676105,     0.10277260330009913,
                   -0.01912844696370717,    -0.0002091952243057309, 0.001696210494420067,
                   -0.0005901466696146767,  2.5954793210201277e-05, 6.429089214764513e-05,
                   -2.9324957858728335e-05, 2.7976233040816743e-06, 3.562982940917483e-06,
                   -2.4285007158314936e-06, 8.529331855249372e-07,  -1.7371987467977495e-07,
                   8.229889201051419e-09,   7.824410404341945e-09,  -3.162750230796997e-09,
                   6.827640024679906e-10,   -9.56933082005049e-11,  8.739380463675465e-12,
                   -4.764623269456744e-13,  1.1824051928563323e-14}};
  return x.dtype() == DType::f32 ? f32 : f64;
}

/// e^x = 2^n (1 + fraction).
struct Reduced {
  Expr fraction;
  /// Its low bits hold n + offset. Shifting it into an exponent drops the others.
  Expr exponent;
};

Reduced reduce(Expr x, int offset, std::optional<Expr> tail = std::nullopt) {
  const Constants& constants = constants_for(x);
  const double shifter = format_of(x).shifter + offset;
  const Expr shifted = fma(x, std::numbers::log2e, shifter);
  const Expr n = shifted - shifter;
  const Expr head = fma(n, -constants.ln2_high, x);
  const Expr r = tail ? head + fma(n, -constants.ln2_low, *tail) : fma(n, -constants.ln2_low, head);
  const Expr r_squared = r * r;
  return {fma(polynomial(r, r_squared, constants.expm1), r_squared, r), bits_of(shifted)};
}

Expr power_of_two(Expr biased_exponent, Expr like) {
  return (biased_exponent << format_of(like).fraction_bits).bitcast(like.dtype());
}

/// Scales by 2^n in two halves, so that the last product overflows or goes subnormal by itself.
Expr exp_with_tail(Expr x, std::optional<Expr> tail) {
  const Constants& constants = constants_for(x);
  // Where both halves are zero, nothing underflows, which takes Intel's processors a hundred
  // cycles.
  const Expr both_zero = x.like(-2 * format_of(x).bias * std::numbers::ln2);
  const Expr clamped = at_most(select(x < constants.underflow, both_zero, x), constants.overflow);
  const Reduced reduced = reduce(clamped, 2 * format_of(x).bias, tail);
  const Expr half = reduced.exponent >> 1;
  const Expr first = power_of_two(half, x);
  const Expr second = power_of_two(reduced.exponent - half, x);
  return fma(reduced.fraction, first, first) * second;
}

/// 2^scale (e^x - 1), for x whose 2^(n + scale) is normal.
Expr scaled_expm1(Expr x, int scale) {
  const Reduced reduced = reduce(x, format_of(x).bias + scale);
  const Expr power = power_of_two(reduced.exponent, x);
  return fma(reduced.fraction, power, power - std::ldexp(1.0, scale));
}

/// (e^|x| - 1) / 4, which is finite for as long as sinh and cosh are.
Expr quarter_expm1(Expr x) {
  return scaled_expm1(at_most(abs(x), (format_of(x).bias + 2.25) * std::numbers::ln2), -2);
}

}  // namespace

Expr exp(Expr x) { return exp_with_tail(x, std::nullopt); }

Expr exp_of_sum(Expr x, Expr tail) {
  // The tail of a huge x is huge too, or NaN.
  return exp_with_tail(x, select(abs(x) < -constants_for(x).underflow, tail, x.like(0)));
}

Expr expm1(Expr x) {
  const Constants& constants = constants_for(x);
  // Halving keeps 2^n finite at the top of the range. It would cost a tiny x its last bit.
  const Expr half =
      scaled_expm1(at_most(at_least(x, -constants.negligible), constants.overflow), -1);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Expr sinh(Expr x) {
  const Expr m = quarter_expm1(x);
  const Expr magnitude = fma(m / (m + 0.25), 0.5, m + m);
  return select(abs(x) < 0x1p-60, x, copysign(magnitude, x));
}

Expr cosh(Expr x) {
  const Expr quarter = quarter_expm1(x) + 0.25;
  return fma(quarter, 2.0, 0.125 / quarter);
}

Expr tanh(Expr x) {
  const Expr e = scaled_expm1(at_most(abs(x + x), constants_for(x).negligible), 0);
  return copysign(e / (e + 2.0), x);
}

// erf(a) = -expm1(log(erfc(a))) is accurate at both ends, so one polynomial serves every lane.
Expr erf(Expr x) {
  const Constants& constants = constants_for(x);
  const Expr a = at_most(abs(x), constants.erf_limit);
  const Expr minus_a = -a;
  const Expr log_erfc = fma(polynomial(a, a * a, constants.log_erfc), minus_a, minus_a);
  return copysign(scaled_expm1(log_erfc, 0), x);
}

}  // namespace adjoin::passes::math
