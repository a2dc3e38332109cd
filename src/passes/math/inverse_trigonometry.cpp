// asin, acos, atan and atan2.
#include <array>
#include <numbers>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

constexpr long double pi = std::numbers::pi_v<long double>;

// (atan a - a) / a^3 in a^2, for |a| <= 1.
constexpr std::array atan_f32 = {-0.333331527,  0.199937728,  -0.142110551,  0.106660041,
                                 -0.0755221342, 0.0432118532, -0.0163679248, 0.00292069176};
constexpr std::array atan_f64 = {
    -0.3333333333333186,    0.19999999999755022,    -0.14285714271335048,  0.1111111067875614,
    -0.09090901235515471,   0.07692212931857009,    -0.06665860372992391,  0.05877307824654078,
    -0.0523923321641209,    0.04673950258691323,    -0.040926397164222444, 0.03406783715737677,
    -0.02582683210186691,   0.016978072066077557,   -0.009184586939823502, 0.003855990244099127,
    -0.0011640775386004853, 0.00022302372586245828, -2.025869272145369e-05};
// (asin a - a) / a^3 in a^2, for |a| <= 1/2.
constexpr std::array asin_f32 = {0.166667525, 0.0749529764, 0.0454703757, 0.0241795165,
                                 0.0421663041};
constexpr std::array asin_f64 = {0.16666666666665408,  0.07500000000337004,   0.044642856828334514,
                                 0.030381959136762095, 0.02237175805465668,   0.017359704704929164,
                                 0.01388523602675705,  0.0121692079256756,    0.006527991685247587,
                                 0.01952821937168604,  -0.016224179788071343, 0.03191221925832358};

/// a + a z (c[0] + c[1] z + ...). The first term is added last, which keeps the error small.
Expr odd_series(Expr a, Expr z, std::span<const double> f32, std::span<const double> f64) {
  const std::span<const double> c = a.dtype() == DType::f32 ? f32 : f64;
  return fma(fma(polynomial(z, z * z, c.subspan(1)), z, c[0]), a * z, a);
}

/// An angle of twice the precision, less x.
Expr minus(long double angle, Expr x) {
  return (low_part(angle, x) - x) + static_cast<double>(angle);
}

Expr small_atan(Expr a) { return odd_series(a, a * a, atan_f32, atan_f64); }

struct Arcsine {
  Expr is_small;
  /// asin |x| if that is small, and otherwise half of acos |x|.
  Expr angle;
};

Arcsine arcsine(Expr x) {
  const Expr a = abs(x);
  const Expr is_small = a < 0.5;
  const Expr z = select(is_small, a * a, fma(a, -0.5, 0.5));
  return {is_small, odd_series(select(is_small, a, sqrt(z)), z, asin_f32, asin_f64)};
}

}  // namespace

Expr asin(Expr x) {
  const auto [is_small, angle] = arcsine(x);
  return copysign(select(is_small, angle, minus(pi / 2, angle + angle)), x);
}

Expr acos(Expr x) {
  const auto [is_small, angle] = arcsine(x);
  const Expr twice = angle + angle;
  return select(is_small, minus(pi / 2, copysign(angle, x)),
                select(x < 0.0, minus(pi, twice), twice));
}

Expr atan(Expr x) {
  const Expr a = abs(x);
  const Expr is_steep = x.like(1) < a;
  const Expr flat = small_atan(select(is_steep, 1.0 / a, a));
  return copysign(select(is_steep, minus(pi / 2, flat), flat), x);
}

Expr atan2(Expr y, Expr x) {
  const Expr rise = abs(y);
  const Expr run = abs(x);
  const Expr is_steep = run < rise;
  const Expr ratio = select(is_steep, run, rise) / select(is_steep, rise, run);
  // Two zeros, or two infinities.
  const Expr diagonal = select(equal(rise, 0.0), rise, rise.like(1));
  const Expr flat = small_atan(select(equal(rise, run), diagonal, ratio));
  const Expr is_left = copysign(x.like(1), x) < 0.0;
  const Expr steep = minus(pi / 2, select(is_left, -flat, flat));
  return copysign(select(is_steep, steep, select(is_left, minus(pi, flat), flat)), y);
}

}  // namespace adjoin::passes::math
