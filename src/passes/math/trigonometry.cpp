// sin, cos and tan. They differ only in their last few ops, so a derivative, which needs both,
// shares nearly all of the work with its function.
#include <array>
#include <numbers>
#include <vector>

#include "passes/math/floats.h"
#include "passes/math/functions.h"

namespace adjoin::passes::math {
namespace {

struct TrigConstants {
  /// Their sum is pi / 2 to three times the type's precision.
  std::array<double, 3> half_pi;
  /// Up to here those parts are enough, and the quadrant is found to within the fits' interval.
  double limit;
  /// (sin r - r) / r^3 and (cos r - 1) / r^2 in r^2, for |r| up to a little past pi / 4.
  std::vector<double> sin;
  std::vector<double> cos;
};

const TrigConstants& trig_constants_for(Expr x) {
  static const TrigConstants f32 = {.half_pi = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
                                    .limit = 0x1p16,
                                    .sin = {-0.166666552, 0.00833218265, -0.000195168221},
                                    .cos = {-0.499998808, 0.0416555256, -0.00135884271}};
  static const TrigConstants f64 = {
      .half_pi = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
      .limit = 0x1p32,
      .sin = {-0.16666666666666632, 0.00833333333332249, -0.00019841269829857784,
              2.755731370698882e-06, -2.5050760237422842e-08, 1.589690885940473e-10},
      .cos = {-0.4999999999999941, 0.041666666666487266, -0.0013888888870544204,
              2.4801578632540776e-05, -2.755523972505576e-07, 2.0630477856760975e-09}};
  return x.dtype() == DType::f32 ? f32 : f64;
}

/// Reducing a huge argument takes a table of a thousand bits, which libm has.
Expr leave_huge_to_libm(OpCode code, Expr x, Expr approximation) {
  const Expr is_huge = x.like(trig_constants_for(x).limit) < abs(x);
  return unless_rare(is_huge, [&] { return x.apply(code); }, approximation);
}

/// The sine and cosine of what is left of an angle after whole quarter turns.
struct Turned {
  Expr sin;
  Expr cos;
  /// Its low bits count those turns.
  Expr quadrant;
};

Turned turn(Expr a) {
  const TrigConstants& constants = trig_constants_for(a);
  const Format format = format_of(a);
  const Expr shifted = fma(a, 2 * std::numbers::inv_pi, format.shifter);
  const Expr n = shifted - format.shifter;
  Expr r = a;
  for (const double part : constants.half_pi) r = fma(n, -part, r);

  const Expr z = r * r;
  return {fma(horner(z, constants.sin), r * z, r), fma(horner(z, constants.cos), z, 1.0),
          bits_of(shifted)};
}

Expr times_sign(Expr value, Expr x) {
  return (bits_of(value) ^ (bits_of(x) ^ bits_of(abs(x)))).bitcast(x.dtype());
}

}  // namespace

Expr turned_sin(Expr a, int quarter_turns) {
  const Turned rest = turn(a);
  const Expr quadrant = rest.quadrant + quarter_turns;
  const Expr magnitude = select(equal(quadrant & 1, 0), rest.sin, rest.cos);
  return (bits_of(magnitude) ^ ((quadrant >> 1) << (format_of(a).width - 1))).bitcast(a.dtype());
}

Expr sin(Expr x) {
  return leave_huge_to_libm(OpCode::sin, x, times_sign(turned_sin(abs(x), 0), x));
}

Expr tan(Expr x) {
  const Turned rest = turn(abs(x));
  const Expr is_even = equal(rest.quadrant & 1, 0);
  const Expr ratio = select(is_even, rest.sin, -rest.cos) / select(is_even, rest.cos, rest.sin);
  return leave_huge_to_libm(OpCode::tan, x, times_sign(ratio, x));
}

Expr cos(Expr x) { return leave_huge_to_libm(OpCode::cos, x, turned_sin(abs(x), 1)); }

}  // namespace adjoin::passes::math
