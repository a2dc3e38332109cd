// The error function's family.
//
// Each polynomial here is a truncated Chebyshev series on the stated interval, mapped onto [-1, 1].
#include "library/special/normal.h"

#include <cmath>

#include "library/special/series.h"
#include "library/special/tables.h"

namespace adjoin::special {
namespace {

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

/// The sum of (2k - 1)!! u^k, which is asymptotic for both `erfcx` and `dawsn` where |u| < 1 / 98.
Array double_factorial_series(X u) {
  return polynomial(u, from_ratios(28, [](long double k) { return (2 * k) - 1; }));
}

Array scalar_erfcx(X x) {
  const auto value = [](X a) {
    const Array right =
        where(abs(a) < 0x1p-30, 1 - (2 * inv_sqrtpi * abs(a)), scaled_erfc(minimum(abs(a), 28)));
    const Array squared = a * a;
    const Array bell = exp(squared) * where(a < -27, 1, 1 + error_of_square(a, squared));
    return where(a < 0, (2 * bell) - right, right);
  };
  const auto near = [&] {
    return with_slope(x, value, [](X a, X y) { return 2 * ((a * y) - inv_sqrtpi); });
  };
  // That slope would cancel out here.
  const auto far = [&] {
    const Array inverse = 1 / x;
    return inv_sqrtpi * inverse * double_factorial_series(-0.5 * square(inverse));
  };
  return cond(x > 7, far, near);
}

/// The inverse of `log_ndtr`.
Array quantile_of_log(X y) {
  const auto near = [&] {
    constexpr double rest_of_ln2 = 2.3190468138462996e-17;
    const Array centred = expm1((y + std::numbers::ln2) + rest_of_ln2);
    return normal_quantile(centred, minimum(exp(y), 0 - expm1(y)));
  };
  // Each step of this iteration on the asymptotic series gains three digits.
  const auto far = [&] {
    const auto step = [&](X /*k*/, X x) {
      const Array series = double_factorial_series(-1 / square(x));
      return sqrt2 * sqrt(log(series / (x * sqrt_two_pi)) - y);
    };
    return where(isinf(y), y, -fori_loop(0, 5, step, sqrt2 * sqrt(-y)));
  };
  return cond(y < -700, far, near);
}

/// Owen's T for h >= 0 and a from 0 to 1. The integrand is negligible beyond 9 / h.
Array owens_integral(X h, X a) {
  const Array reach = minimum(a, 9 / h);
  const Array nodes = array(tables::legendre_nodes);
  const Array weights = array(tables::legendre_weights);
  const auto add = [&](X k, X total) {
    const Array t = reach * nodes(k);
    return total + (weights(k) * exp(-0.5 * square(h * t)) / (1 + square(t)));
  };
  const Array total = fori_loop(0, nodes.size(), add, number(0));
  return where(h > 40, 0, ndtr_and_bell(h).second * total * reach * (0.5 / pi));
}

Array owens_value(X signed_h, X signed_a) {
  const Array h = abs(signed_h);
  const Array a = abs(signed_a);
  const Array is_steep = a > 1;
  const Array far = where(h == 0, 0, a * h);
  const Array integral = owens_integral(where(is_steep, far, h), where(is_steep, 1 / a, a));
  const auto reflected = [&] {
    const Array p = ndtr(-h);
    const Array q = ndtr(-far);
    return (0.5 * (p + q)) - (p * q) - integral;
  };
  const Array size = cond(is_steep, reflected, [&] { return Array(integral); });
  return defined_if(!isnan(a), copysign(size, signed_a));
}

/// A function of one element, computed in f32 if that holds the operand.
Array each_with_slope(std::string_view function, X x, Array (*value)(X), Array (*slope)(X x, X y)) {
  return library::each_float(function, {x}, [&](const Leaves& element) {
    return with_slope(
        element[0], [&](X at) { return value(at); }, [&](X at, X y) { return slope(at, y); });
  });
}

}  // namespace

Array normal_quantile(X centred, X tail) {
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

std::pair<Array, Array> ndtr_and_bell(X x) {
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

Array erfcx(const Operand& x) {
  return in_double("erfcx", x, [](X a) { return scalar_erfcx(a); });
}

Array erfinv(const Operand& y) {
  return each_with_slope(
      "erfinv", y, [](X a) { return normal_quantile(a, 0.5 * (1 - abs(a))) * (1 / sqrt2); },
      [](X /*y*/, X x) { return exp(x * x) * (0.5 / inv_sqrtpi); });
}

Array erfcinv(const Operand& y) {
  return each_with_slope(
      "erfcinv", y,
      [](X a) { return normal_quantile(1 - a, 0.5 * minimum(a, 2 - a)) * (1 / sqrt2); },
      [](X /*y*/, X x) { return exp(x * x) * (-0.5 / inv_sqrtpi); });
}

Array log_ndtr(const Operand& x) {
  return in_double("log_ndtr", x, [](X a) {
    return cond(
        a < -1, [&] { return log(0.5 * scalar_erfcx(a * (-1 / sqrt2))) - (0.5 * a * a); },
        [&] { return log1p(-ndtr(-a)); });
  });
}

Array ndtri_exp(const Operand& y) {
  return in_double("ndtri_exp", y, [](X a) {
    return with_slope(
        a, [](X at) { return quantile_of_log(at); },
        [](X /*y*/, X x) { return (sqrt_two_pi / 2) * scalar_erfcx(x * (-1 / sqrt2)); });
  });
}

Array dawsn(const Operand& x) {
  return in_double("dawsn", x, [](X a) {
    const auto far = [&] {
      const Array inverse = 1 / a;
      return 0.5 * inverse * double_factorial_series(0.5 * square(inverse));
    };
    return cond(abs(a) > 7, far, [&] { return a * fitted(a * a, tables::dawson_near); });
  });
}

Array owens_t(const Operand& h, const Operand& a) {
  const auto value = [](const Leaves& x) { return Leaves{owens_value(x[0], x[1])}; };
  const auto rule = [](const Leaves& x, const Leaves& /*y*/, const Leaves& dx) {
    const Array bell = exp(-0.5 * square(x[0]));
    const Array far = zero_or_product(x[0], x[1]);
    const Array in_h = bell * erf(far * (1 / sqrt2)) * (-0.5 / sqrt_two_pi);
    const Array in_a = bell * exp(-0.5 * square(far)) / ((2 * pi) * (1 + square(x[1])));
    return Leaves{(dx[0] * in_h) + (dx[1] * in_a)};
  };
  return in_double("owens_t", {h, a},
                   [&](const Leaves& x) { return with_derivative(x, value, rule)[0]; });
}

}  // namespace adjoin::special

namespace adjoin {

using library::X;

Array erfc(const Operand& x) {
  return special::each_with_slope(
      "erfc", x, [](X a) { return special::gaussian_tail(a, 1); },
      [](X a, X /*y*/) { return exp(-(a * a)) * (-2 * special::inv_sqrtpi); });
}

Array ndtr(const Operand& x) {
  return special::each_with_slope(
      "ndtr", x, [](X a) { return 0.5 * special::gaussian_tail(-a, 0.5); },
      [](X a, X /*y*/) { return exp(-0.5 * a * a) * (1 / special::sqrt_two_pi); });
}

Array ndtri(const Operand& p) {
  return special::each_with_slope(
      "ndtri", p, [](X a) { return special::normal_quantile((2 * a) - 1, minimum(a, 1 - a)); },
      [](X /*p*/, X y) { return exp(0.5 * y * y) * special::sqrt_two_pi; });
}

}  // namespace adjoin
