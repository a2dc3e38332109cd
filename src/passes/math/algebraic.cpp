// cbrt, hypot and the remainder.
#include <cmath>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {

// One Newton step removes the error that exp magnifies, and makes the roots of whole cubes exact.
Expr cbrt(Expr x) {
  const Expr a = abs(x);
  const Expr rough = exp(log(a) * (1.0 / 3));
  const Expr root = fma((a / (rough * rough)) - rough, 1.0 / 3, rough);
  return select(equal(a, 0.0) | equal(a, infinity), x, copysign(root, x));
}

// Scaling by a power of two is exact, and keeps the squares in range.
Expr hypot(Expr x, Expr y) {
  const int bias = format_of(x).bias;
  const Expr a = abs(x);
  const Expr b = abs(y);
  const Expr longer = select(a < b, b, a);
  const Expr is_huge = x.like(std::ldexp(1.0, bias * 3 / 8)) < longer;
  const Expr is_tiny = longer < std::ldexp(1.0, -bias * 3 / 8);
  const auto scale = [&](int exponent) {
    return select(is_huge, x.like(std::ldexp(1.0, -exponent)),
                  select(is_tiny, x.like(std::ldexp(1.0, exponent)), x.like(1)));
  };
  const Expr inward = scale(bias * 3 / 4);
  const Expr p = longer * inward;
  const Expr q = select(a < b, a, b) * inward;
  const Expr length = sqrt(fma(p, p, q * q)) * scale(-bias * 3 / 4);
  return select(equal(a, infinity) | equal(b, infinity), x.like(infinity), length);
}

// While the type holds the whole quotient, the fma is exact. That quotient is one too large if the
// division rounded up to it.
Expr remainder(Expr x, Expr y) {
  const Expr a = abs(x);
  const Expr b = abs(y);
  const Expr quotient = (a / b).apply(OpCode::trunc);
  const Expr signed_rest = fma(-quotient, b, a);
  const Expr rest = select(a < b, a, select(signed_rest < 0.0, signed_rest + b, signed_rest));
  const Expr wraps = ((x < 0.0) ^ (y < 0.0)) & rest.apply(OpCode::ne, 0.0);
  const Expr is_huge = x.like(std::ldexp(1.0, format_of(x).fraction_bits)) < quotient;
  return unless_rare(
      is_huge, [&] { return x.apply(OpCode::rem, y.value()); },
      copysign(select(wraps, b - rest, rest), y));
}

}  // namespace adjoin::passes::math
