#include "library/complex/functions.h"

#include <algorithm>
#include <numbers>

#include "adjoin/creation.h"
#include "adjoin/data_types.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/primitives.h"
#include "support/non_finite.h"

namespace adjoin::complex_math {
namespace {

using library::X;
using std::numbers::ln2;
using std::numbers::pi;

/// 1 or -1, by the sign bit. It has no derivative, so x times it is an `abs` with no kink.
Array side_of(X x) { return copysign(1, stop_gradient(x)); }

Array number_like(X x, X number) { return library::convert(number, trace::element_type(x)); }

Parts choose(X condition, const Parts& a, const Parts& b) {
  return {where(condition, a.x, b.x), where(condition, a.y, b.y)};
}

Parts times_i(const Parts& z) { return {-z.y, z.x}; }
Parts over_i(const Parts& z) { return {z.y, -z.x}; }

/// `x`, but with a special value where the condition holds. Its derivatives stay those of `x`.
Array except(X x, X condition, X value) {
  return library::with_value(x, where(condition, value, x));
}

Array largest_part(const Parts& z) { return stop_gradient(maximum(abs(z.x), abs(z.y))); }

/// Past this, exp overflows, though its product with a sine may not.
double largest_exponent(X x) { return std::floor(std::log(finfo(x.dtype()).max)); }

/// Whether a value can only be zero or NaN, as the real part of 1j * x is.
bool is_zero_or_nan(const ir::Value* value, int depth = 16) {
  if (value->is_scalar_constant()) return value->scalar.as_double() == 0;
  if (!value->op || depth == 0) return false;
  const ir::Values& x = value->op->operands;
  const auto is = [&](std::size_t k) { return is_zero_or_nan(x[k], depth - 1); };
  switch (value->op->code) {
    case ir::OpCode::mul: return is(0) || is(1);
    case ir::OpCode::add:
    case ir::OpCode::sub: return is(0) && is(1);
    case ir::OpCode::fma: return is(2) && (is(0) || is(1));
    case ir::OpCode::div:
    case ir::OpCode::neg:
    case ir::OpCode::cast:
    case ir::OpCode::view:
    case ir::OpCode::reshape: return is(0);
    default: return false;
  }
}

/// A power of 4 by which z can be multiplied so that its magnitude is a normal number.
Array range_scale(const Parts& z) {
  const FloatInfo limits = finfo(z.x.dtype());
  const Array size = largest_part(z);
  const Array scale = where(size > limits.max / 4, 0.25,
                            where(size < limits.smallest_normal / limits.eps, 0x1p60, 1.0));
  return number_like(z.x, scale);
}

/// So large that 1 is lost beside z^2, and that the inverse functions are logarithms.
Array is_huge(const Parts& z) {
  const double limit = 1 / finfo(z.x.dtype()).eps;
  return (abs(z.x) > limit) | (abs(z.y) > limit);
}

Array log_of_magnitude(const Parts& z) {
  const Array scale = range_scale(z);
  const Array correction = where(scale < 1, 2 * ln2, where(scale > 1, -60 * ln2, 0.0));
  const Array size = hypot(z.x * scale, z.y * scale);
  // The magnitude has the slope 0 at zero, which would hide the pole.
  return adjoin::log(where(size == 0, z.x, size)) + number_like(z.x, correction);
}

/// x^2 + y^2 + `rest`, without the rounding of the squares.
Array squares_plus(const Parts& z, X rest) {
  const Array is_wide = abs(z.x) > abs(z.y);
  const Array larger = where(is_wide, z.x, z.y);
  const Array smaller = where(is_wide, z.y, z.x);
  const Array first = larger * larger;
  const Array lost = stop_gradient(library::fused_multiply_add(larger, larger, -first));
  return library::fused_multiply_add(smaller, smaller, stop_gradient(first) + rest) + lost +
         (first - stop_gradient(first));
}

/// sinh(x) and cosh(x), each as its product with `factor`.
struct Hyperbolic {
  explicit Hyperbolic(X x) {
    const Array is_large = abs(x) > largest_exponent(x);
    const Array reduced = where(is_large, 0.5 * x, x);
    sine = adjoin::sinh(reduced);
    cosine = adjoin::cosh(reduced);
    factor = where(is_large, 2 * cosine, 1);
  }

  Array sine;
  Array cosine;
  Array factor;
};

}  // namespace

/// Neither part is fused, so z conj(z) is exactly real.
Parts product(const Parts& a, const Parts& b) {
  return {(a.x * b.x) - (a.y * b.y), (a.x * b.y) - (-a.y * b.x)};
}

/// Smith's method, which squares nothing. Only the divisor decides the scale, so that a custom rule
/// which divides its tangent is seen to be linear.
Parts quotient(const Parts& a, const Parts& b) {
  const Array size = largest_part(b);
  const Array is_subnormal = (size > 0) & (size < finfo(b.x.dtype()).smallest_normal);
  const Array scale = number_like(b.x, where(size > 0.5, 0.5, where(is_subnormal, 0x1p60, 1.0)));
  const Array is_tall = abs(b.x) < abs(b.y);
  const Parts top = choose(is_tall, over_i(a), a);
  const Parts bottom = choose(is_tall, over_i(b), b);
  const Parts n{top.x * scale, top.y * scale};
  const Parts d{bottom.x * scale, bottom.y * scale};
  const Array ratio = where(d.x == 0, d.y, d.y / d.x);
  const Array divisor = d.x + (d.y * ratio);
  return {(n.x + (n.y * ratio)) / divisor, (n.y - (n.x * ratio)) / divisor};
}

Parts power(const Parts& base, const Parts& exponent) {
  const library::Leaves parts = broadcast_arrays({base.x, base.y});
  const Parts z{parts[0], parts[1]};
  // At zero the logarithm fails, but the low whole powers still have derivatives.
  const Array rest = number_like(z.x, where(exponent.x > 0, 0.0, not_a_number));
  Parts at_zero{rest, rest};
  Parts whole_power{number_like(z.x, 1), number_like(z.x, 0)};
  for (int k = 0; k <= 4; ++k) {
    at_zero = choose((exponent.x == k) & (exponent.y == 0), whole_power, at_zero);
    whole_power = product(whole_power, z);
  }
  const Array is_one = (exponent.x == 0) & (exponent.y == 0);
  const Parts general = exp(product(exponent, log(z)));
  return choose((z.x == 0) & (z.y == 0), at_zero,
                {except(general.x, is_one, 1), except(general.y, is_one, 0)});
}

Parts sign(const Parts& z) {
  const Array scale = range_scale(z);
  const Array size = hypot(z.x * scale, z.y * scale);
  const auto share = [&](X part, X other) {
    return except(where(size == 0, 0, part * scale / size), isinf(part) & isfinite(other),
                  side_of(part));
  };
  return {share(z.x, z.y), share(z.y, z.x)};
}

Parts sqrt(const Parts& z) {
  const Array scale = range_scale(z);
  const Array size = hypot(z.x * scale, z.y * scale);
  const Array unscale = number_like(z.x, where(scale < 1, 2.0, where(scale > 1, 0x1p-30, 1.0)));
  const Array major = adjoin::sqrt(0.5 * (size + (side_of(z.x) * z.x * scale))) * unscale;
  const Array minor = except(z.y / (2 * major), major == 0, z.y);
  const Parts root =
      choose(side_of(z.x) < 0, {side_of(z.y) * minor, side_of(z.y) * major}, {major, minor});
  return {except(root.x, isinf(z.y), infinity), except(root.y, isinf(z.y), z.y)};
}

Parts exp(const Parts& z) {
  const Array cosine = adjoin::cos(z.y);
  const Array sine = adjoin::sin(z.y);
  if (trace::is_traced(z.x) && is_zero_or_nan(trace::Trace::current()->value(z.x)))
    return {cosine + stop_gradient(z.x), sine * (1 + stop_gradient(z.x))};
  const Array is_large = z.x > largest_exponent(z.x);
  const Array size = adjoin::exp(where(is_large, 0.5 * z.x, z.x));
  const Array factor = where(is_large, size, 1);
  const Array has_no_phase = isinf(z.x) & !isfinite(z.y);
  return {except(size * cosine * factor, has_no_phase, size),
          except(size * sine * factor, (z.y == 0) | (has_no_phase & (z.x < 0)), copysign(0, z.y))};
}

Parts expm1(const Parts& z) {
  const Parts whole = exp(z);
  const Array near = (adjoin::expm1(z.x) * adjoin::cos(z.y)) - (2 * square(adjoin::sin(0.5 * z.y)));
  // The real part is exp(x) - 1 at zero, which is +0 for either sign of x.
  return {where(abs(z.x) < 1, except(near, near == 0, 0), whole.x - 1), whole.y};
}

Parts log(const Parts& z) {
  const Array size = largest_part(z);
  const Array near_one = 0.5 * adjoin::log1p(squares_plus(z, number_like(z.x, -1)));
  return {where((size > 0.7) & (size < 1.4), near_one, log_of_magnitude(z)), atan2(z.y, z.x)};
}

Parts log1p(const Parts& z) {
  const Parts far = log({1 + z.x, z.y});
  return {where(largest_part(z) < 0.5, 0.5 * adjoin::log1p(squares_plus(z, 2 * z.x)), far.x),
          far.y};
}

Parts log2(const Parts& z) {
  const Parts natural = log(z);
  return {natural.x / ln2, natural.y / ln2};
}

Parts log10(const Parts& z) {
  const Parts natural = log(z);
  return {natural.x / std::numbers::ln10, natural.y / std::numbers::ln10};
}

Parts sinh(const Parts& z) {
  const Hyperbolic h(z.x);
  const Array keeps_x = ((z.x == 0) | isinf(z.x)) & !isfinite(z.y);
  return {except(h.sine * adjoin::cos(z.y) * h.factor, keeps_x, z.x),
          except(h.cosine * adjoin::sin(z.y) * h.factor, z.y == 0, z.y)};
}

Parts cosh(const Parts& z) {
  const Hyperbolic h(z.x);
  const Array is_real = (z.y == 0) | ((z.x == 0) & !isfinite(z.y));
  return {except(h.cosine * adjoin::cos(z.y) * h.factor, isinf(z.x) & !isfinite(z.y), infinity),
          except(h.sine * adjoin::sin(z.y) * h.factor, is_real, 0 * side_of(z.x) * side_of(z.y))};
}

Parts tanh(const Parts& z) {
  const Array cosine = adjoin::cos(z.y);
  const Array turn = adjoin::sin(z.y) * cosine;
  const Array sine = adjoin::sinh(z.x);
  const Array divisor = square(sine) + square(cosine);
  const Parts near{sine * adjoin::cosh(z.x) / divisor, turn / divisor};
  // Far out, the distance from 1 is computed by itself, since the slope is as small as that.
  const Array e = adjoin::exp(-2 * side_of(z.x) * z.x);
  const Array twice = (2 * square(cosine)) - 1;
  const Array share = 2 * e / (1 + (e * ((2 * twice) + e)));
  const Parts far{side_of(z.x) * (1 - (share * (twice + e))), 2 * share * turn};
  const Parts both = choose(abs(z.x) > 1, far, near);
  const Array has_no_phase = isinf(z.x) & !isfinite(z.y);
  return {except(both.x, has_no_phase | (z.x == 0), adjoin::tanh(z.x)),
          except(both.y, has_no_phase | (z.y == 0), copysign(0, z.y))};
}

Parts sin(const Parts& z) { return over_i(sinh(times_i(z))); }
Parts cos(const Parts& z) { return cosh(times_i(z)); }
Parts tan(const Parts& z) { return over_i(tanh(times_i(z))); }

// The inverse sine and cosine are built from two square roots, which have the right cuts (Kahan,
// "Branch cuts for complex elementary functions").

Parts asin(const Parts& z) {
  const Parts a = sqrt({1 - z.x, -z.y});
  const Parts b = sqrt({1 + z.x, z.y});
  const Parts near{atan2(z.x, (a.x * b.x) - (a.y * b.y)), adjoin::asinh((a.x * b.y) - (a.y * b.x))};
  const Parts far{atan2(z.x, side_of(z.y) * z.y), side_of(z.y) * (log_of_magnitude(z) + ln2)};
  const Parts both = choose(is_huge(z), far, near);
  return {except(both.x, z.x == 0, z.x), both.y};
}

Parts acos(const Parts& z) {
  const Parts a = sqrt({1 - z.x, -z.y});
  const Parts b = sqrt({1 + z.x, z.y});
  const Parts near{2 * atan2(a.x, b.x), adjoin::asinh((b.x * a.y) - (b.y * a.x))};
  const Parts far{atan2(side_of(z.y) * z.y, z.x), -side_of(z.y) * (log_of_magnitude(z) + ln2)};
  const Parts both = choose(is_huge(z), far, near);
  return {except(both.x, z.x == 0, pi / 2), both.y};
}

Parts asinh(const Parts& z) { return over_i(asin(times_i(z))); }

Parts acosh(const Parts& z) {
  const Parts angle = acos(z);
  const Array side = side_of(z.y);
  return {except(-side * angle.y, isinf(angle.y), infinity), side * angle.x};
}

Parts atanh(const Parts& z) {
  const Array side = side_of(z.x);
  const Array x = side * z.x;
  const Array gap = square(1 - x) + square(z.y);
  const Array near_pole = 0.5 * (adjoin::log(hypot(1 + x, z.y)) - adjoin::log(hypot(1 - x, z.y)));
  const Parts near{side * where(gap < 0.25, near_pole, 0.25 * adjoin::log1p(4 * x / gap)),
                   0.5 * atan2(2 * z.y, ((1 - x) * (1 + x)) - square(z.y))};
  const Parts inverse = quotient({number_like(x, 1), number_like(x, 0)}, z);
  const Parts both = choose(is_huge(z), {inverse.x, (side_of(z.y) * (pi / 2)) + inverse.y}, near);
  const Array is_infinite = isinf(z.x) | isinf(z.y);
  return {except(both.x, is_infinite | (z.x == 0), copysign(0, z.x)),
          except(both.y, is_infinite & !isnan(z.y), copysign(pi / 2, z.y))};
}

Parts atan(const Parts& z) { return over_i(atanh(times_i(z))); }

}  // namespace adjoin::complex_math
