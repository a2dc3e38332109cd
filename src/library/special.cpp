// Special functions, as scalar formulas that run in SIMD lanes.
//
// Each polynomial is a truncated Chebyshev series on the stated interval, mapped onto [-1, 1], with
// its coefficients from the constant term up.
#include "adjoin/special.h"

#include <cmath>
#include <numbers>

#include "adjoin/control.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "library/primitives.h"
#include "library/special.h"
#include "support/non_finite.h"

namespace adjoin {
namespace {

using library::Leaves;
using library::with_derivative;
using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;
using X = const Array&;
using Coefficients = std::initializer_list<double>;

constexpr double sqrt_two_pi = sqrt2 / inv_sqrtpi;
/// From here on, the asymptotic series for lgamma and digamma reach full precision.
constexpr int asymptotic = 10;

/// Estrin's scheme, whose chain of dependent ops is short. The first terms, which decide the
/// rounding, are added last.
Array polynomial(X x, Coefficients coefficients) {
  Leaves terms(coefficients.begin() + 2, coefficients.end());
  for (Array power = x; terms.size() > 1; power = square(power)) {
    Leaves pairs;
    for (std::size_t k = 0; k < terms.size(); k += 2) {
      pairs.push_back(k + 1 < terms.size() ? terms[k] + (power * terms[k + 1]) : terms[k]);
    }
    terms = std::move(pairs);
  }
  return (((terms[0] * x) + coefficients.begin()[1]) * x) + coefficients.begin()[0];
}

Array polynomial(X x, Coefficients for_f32, Coefficients for_f64) {
  return polynomial(x, x.dtype() == DType::f32 ? for_f32 : for_f64);
}

/// exp(a^2) erfc(a), for a from 0 to 28. The polynomial is in (a - 4) / (a + 4).
Array scaled_erfc(X a) {
  const Array t = ((9 * a) - 28) / ((7 * a) + 28);
  return polynomial(t,
                    {1.25052725, -0.121937372, -0.0166349236, 0.09124372, -0.104354327, 0.080837326,
                     -0.0478849653, 0.0221339232, -0.00775704946, 0.00171920867, 2.85829548e-06,
                     -9.79501811e-05},
                    {1.2505272632390394,     -0.12193736651647699,   -0.01663582317881218,
                     0.0912435612971978,     -0.10434370398574778,   0.08083857072984277,
                     -0.04793111598791195,   0.022129789668501917,   -0.007665324255504971,
                     0.0017257045228012053,  -8.368053425185448e-05, -0.00010246374150711111,
                     3.414532370774491e-05,  6.700448747400366e-07,  -3.123826999381476e-06,
                     4.5212171939314636e-07, 2.3521206284639396e-07, -6.915814299553282e-08,
                     -1.698974848900962e-08, 7.536371140734726e-09,  9.642735482507956e-10,
                     -5.250749774901006e-10}) /
         ((2 * a) + 1);
}

/// The rounding error of `squared`, which is x * x. An exponential of the square would amplify it.
Array error_of_square(X x, X squared) {
  return trace::apply(trace::is_weak(x), [&](trace::Trace& trace) {
    return trace.builder().emit(ir::OpCode::fma, trace.values({x, x, -squared}));
  });
}

/// erfc(x sqrt(rate)), for a rate that is a power of two.
Array gaussian_tail(X x, double rate) {
  const double scale = std::sqrt(rate);
  const Array a = minimum(abs(x), 28 / scale);
  const Array squared = a * a;
  const Array error = error_of_square(a, squared);
  const Array far = exp(-rate * squared) * (scaled_erfc(a * scale) * (1 - (rate * error)));
  const Array upper = where(a < 0x1p-20, 1 - (a * (2 * inv_sqrtpi * scale)), far);
  return where(x < 0, 2 - upper, upper);
}

/// -ndtri(tail), where w = -log(4 tail (1 - tail)). The polynomial is in log(w), from 1.75 to 6.75.
Array far_quantile(X tail, X w) {
  Array x = sqrt(w) * polynomial((log(w) * 0.4) - 1.7,
                                 {1.39392583, 0.0382016083, -0.0321581941, 0.0138961476,
                                  -0.000762349573, -0.00348417086, 0.00299753679, -0.00116557043,
                                  -0.00018401178, -0.0002228774, 0.000846062798, 4.92805479e-05,
                                  -0.000645689477, 0.00013623548, 8.79751593e-05});
  if (x.dtype() == DType::f64) {
    // One step of second order on log(ndtr(-x) / tail) = 0.
    const Array scaled = scaled_erfc(x * (1 / sqrt2));
    const Array residual = (w - (0.5 * x * x)) + log(2 * scaled * (1 - tail));
    const Array step = residual * scaled * (sqrt_two_pi / 2);
    x += step * (1 - (step / (2 * x)));
  }
  return where(tail == 0, infinity, x);
}

Array lgamma_of_positive(X a) {
  // Below the asymptotic range, gamma(a) is gamma(2 + z) multiplied or divided by a product.
  const Array nearest = round(a);
  const Array z = a - nearest;
  Array product = where(nearest == 0, a * (a + 1), where(nearest == 1, a, 1));
  for (int k = 2; k < asymptotic; ++k) product *= where(k < nearest, k + z, 1);
  const Array is_large = a >= asymptotic;
  const Array logarithm = log(where(is_large, a, product));
  const Array near_two =
      z * polynomial(2 * z,
                     {0.422784335, 0.161233509, -0.0168380703, 0.00257270383, -0.000461636102,
                      8.99633409e-05, -1.8528714e-05, 4.45583532e-06, -9.91647838e-07},
                     {0.42278433509846713, 0.16123351671205663, -0.0168380752632989,
                      0.002572601053472542, -0.0004615969393086234, 9.032844784489912e-05,
                      -1.863677970188128e-05, 3.981793088659667e-06, -8.716991355051541e-07,
                      1.9425327031438992e-07, -4.387081746459628e-08, 1.001249236957858e-08,
                      -2.3086762989770807e-09, 5.352455971471404e-10, -1.2049490071353507e-10,
                      2.8075860826633894e-11, -8.869173050841157e-12, 2.1270762170785405e-12});
  const Array inverse = 1 / a;
  const Array series =
      inverse * polynomial(square(inverse), {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680,
                                             1.0 / 1188, -691.0 / 360360, 1.0 / 156});
  const Array stirling = ((a - 0.5) * (logarithm - 1)) + (series + (std::log(sqrt_two_pi) - 0.5));
  return where(is_large, stirling, near_two + where(nearest < 2, -logarithm, logarithm));
}

Array scalar_lgamma(X x) {
  const Array a = abs(x);
  const Array positive = lgamma_of_positive(a);
  const auto reflected = [&] {
    const Array sine = abs(sin(pi * (a - round(a))));
    const Array is_pole = (sine == 0) | isinf(a);
    return where(is_pole, infinity, std::log(pi) - log(sine) - log(a) - positive);
  };
  // Just below zero the reflection changes nothing, and its sine would be an inexact denormal.
  return cond(x < -0x1p-60, reflected, [&] { return Array(positive); });
}

/// One smooth formula for all positive arguments, so its derivatives are accurate too.
Array digamma_of_positive(X a) {
  const Array shifted = a + asymptotic;
  const Array inverse = 1 / shifted;
  const Array series = polynomial(square(inverse), {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240,
                                                    1.0 / 132, -691.0 / 32760, 1.0 / 12});
  Array total = inverse * ((inverse * series) + 0.5);
  for (int k = asymptotic - 1; k > 0; --k) total += 1 / (a + k);
  return log(shifted) - total - (1 / a);
}

Array scalar_digamma(X x) {
  const Array positive = digamma_of_positive(where(x < 0, 1 - x, x));
  const auto reflected = [&] {
    const Array angle = pi * (x - round(x));
    return (positive - (pi * cos(angle) / sin(angle))) * where(angle == 0, not_a_number, 1);
  };
  return cond(x < 0, reflected, [&] { return Array(positive); });
}

/// Applies a scalar function of f32 or f64 to each element.
Array each_element(X x, library::FunctionRef<Array(X)> f) {
  const trace::ElementType type = library::float_type(x);
  const auto apply = [&](const Leaves& element) {
    return Leaves{library::convert(f(library::widened(element[0], type)), type)};
  };
  return library::map_batch("a special function", {x}, 0, apply).front();
}

Array each_element(X x, Array (*value)(X), Array (*slope)(X x, X y)) {
  return each_element(x, [&](X element) {
    return with_derivative(
        element, [&](X at) { return value(at); },
        [&](X at, X y, X dx) { return dx * slope(at, y); });
  });
}

}  // namespace

Array library::normal_quantile(X centred, X tail) {
  // The polynomial is in w, from 0 to 6.25, which covers all but a thousandth of the probability.
  const Array w = -log(4 * tail * (1 - tail));
  const Array near =
      centred *
      polynomial(
          (w * 0.32) - 1,
          {2.33862072, 1.06135925, -0.0833296374, -0.0319674997, 0.0251912092, -0.00585241266,
           -0.00182588469, 0.00175128836, -0.000320443974, -0.000184893053, 8.39225715e-05},
          {2.338620710026593,       1.0613592459410592,      -0.08332909352801454,
           -0.031967516158619286,   0.0251848268077072,      -0.005851046104325073,
           -0.0017984444648777664,  0.0017429978064726565,   -0.00037390899901277333,
           -0.00016530578149390792, 0.0001320407907060119,   -2.1252396846471607e-05,
           -1.591794214083551e-05,  1.0083436566839643e-05,  -9.724099368630836e-07,
           -1.49812865540668e-06,   7.715569408465953e-07,   -1.4379555950208642e-08,
           -1.4863191585708078e-07, 5.535609619759047e-08,   1.2799362986728265e-08,
           -1.2102817144701446e-08, -1.1577378600242898e-10, 1.0862560903018892e-09});
  return cond(
      w > 6.25, [&] { return copysign(far_quantile(tail, w), centred); },
      [&] { return Array(near); });
}

std::pair<Array, Array> library::ndtr_and_bell(X x) {
  const Array a = where(abs(x) > 40, 40, abs(x));
  const Array squared = a * a;
  const Array bell = exp(-0.5 * squared) * (1 - (0.5 * error_of_square(a, squared)));
  // In f32, use a minimax fit, which holds until the tail underflows.
  const auto ratio = [&] {
    if (x.dtype() != DType::f32) return 0.5 * scaled_erfc(a * (1 / sqrt2));
    const Array t = 1 / ((a * 0.234375) + 1);
    return t * polynomial(t, {0.0935712084, 0.0921848759, 0.0989790413, 0.0309622464, 0.189176065,
                              -0.157185047, 0.217844587, -0.0655329973});
  };
  const Array tail = bell * ratio();
  return {where(x < 0, tail, 1 - tail), bell};
}

Array erfc(const Operand& x) {
  return each_element(
      x, [](X a) { return gaussian_tail(a, 1); },
      [](X a, X /*y*/) { return exp(-(a * a)) * (-2 * inv_sqrtpi); });
}

Array ndtr(const Operand& x) {
  return each_element(
      x, [](X a) { return 0.5 * gaussian_tail(-a, 0.5); },
      [](X a, X /*y*/) { return exp(-0.5 * a * a) * (1 / sqrt_two_pi); });
}

Array ndtri(const Operand& p) {
  return each_element(
      p, [](X a) { return library::normal_quantile((2 * a) - 1, minimum(a, 1 - a)); },
      [](X /*p*/, X y) { return exp(0.5 * y * y) * sqrt_two_pi; });
}

Array lgamma(const Operand& x) {
  return each_element(x, scalar_lgamma, [](X a, X /*y*/) { return scalar_digamma(a); });
}

Array digamma(const Operand& x) {
  return each_element(x, [](X a) { return scalar_digamma(a); });
}

Array logaddexp(const Operand& a, const Operand& b) {
  return library::fused([&] {
    const trace::ElementType type = trace::promote_to_float(trace::common_type({a, b}));
    const Array x = library::widened(a, type);
    const Array y = library::widened(b, type);
    // Not `maximum` and `abs`, whose kinks would spoil the second derivative at a tie.
    const Array larger = where(x > y, x, y);
    const Array gap = where((x == y) & isinf(x), 0, where(x > y, y, x) - larger);
    return library::convert(larger + log1p(exp(gap)), type);
  });
}

Array nextafter(const Operand& a, const Operand& b) {
  const trace::ElementType type = trace::promote_to_float(trace::common_type({a, b}));
  return library::fused([&] {
    const Leaves both = broadcast_arrays({library::convert(a, type), library::convert(b, type)});
    const Array target = stop_gradient(both[1]);
    const auto step = [&](X x) {
      const Array bits = library::bitcast(abs(x), library::signed_bits(type.dtype));
      const Array grows = (x == 0) | ((x < target) == (x > 0));
      const Array magnitude = library::bitcast(bits + where(grows, 1, -1), type.dtype);
      const Array moved = copysign(magnitude, where(x == 0, target, x));
      const Array next = where(isnan(x) | isnan(target), not_a_number, moved);
      return library::convert(where(x == target, target, next), type);
    };
    return with_derivative(both[0], step, [](X /*x*/, X /*y*/, X dx) { return Array(dx); });
  });
}

}  // namespace adjoin
