// The gamma function, its logarithm and their ratios.
#include "library/special/gamma.h"

#include <cmath>

#include "library/special/tables.h"

namespace adjoin::special {
namespace {

const Coefficients stirling_series = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                      1.0 / 1188, -691.0 / 360360, 1.0 / 156,  -3617.0 / 122400};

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
  const Array series = stirling_error(a);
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

Array is_whole(X x) { return x == round(x); }
Array is_gamma_pole(X x) { return (x <= 0) & is_whole(x); }

/// Exact for the factorials that f64 holds exactly.
Array gamma_of_positive(X a) {
  constexpr int exact = 24;
  const auto by_product = [&] {
    const Array nearest = round(a);
    const Array z = a - nearest;
    Array product = where(nearest == 0, 1 / a, 1);
    for (int k = 1; k < exact; ++k) product *= where(k < nearest, k + z, 1);
    return product / polynomial(z, tables::reciprocal_gamma);
  };
  const auto by_stirling = [&] {
    const Array root = pow(a, (0.5 * a) - 0.25);
    return where(a > 172, infinity, root * (sqrt_two_pi * exp(stirling_error(a)) * exp(-a)) * root);
  };
  return cond(a < exact, by_product, by_stirling);
}

Array gamma_value(X x) {
  const Array positive = gamma_of_positive(abs(x));
  const auto reflected = [&] { return defined_if(!is_whole(x), -pi / (sin_pi(x) * x) / positive); };
  return cond(x < -0x1p-60, reflected, [&] { return copysign(positive, x); });
}

/// The sign of gamma(x), with 1 at a pole.
Array gamma_sign(X x) { return where((x < 0) & (sin_pi(x) < 0), -1, ones_like(x)); }

/// `log_rising` for m >= 0. It shifts a into the asymptotic range, and subtracts term by term.
Array log_rising_by_little(X a, X m) {
  Array excess = m / a;
  for (int k = 1; k < asymptotic; ++k) excess += (m / (a + k)) * (1 + excess);
  const Array shifted = a + asymptotic;
  const Array u = 1 / shifted;
  const Array v = 1 / (shifted + m);
  // Horner's scheme for the divided difference of Stirling's series between u and v.
  Array at_u = stirling_series.back();
  Array divided = 0;
  for (std::size_t k = stirling_series.size() - 1; k-- > 0;) {
    divided = (divided * square(v)) + (at_u * (u + v));
    at_u = (at_u * square(u)) + stirling_series[k];
  }
  const Array series = -(m * u * v) * ((divided * v) + at_u);
  // The product m u may underflow.
  const Array stretch = where(m * u < 1e-100, m * (1 - (0.5 * u)) * (1 - (0.5 * m * u)),
                              (shifted - 0.5) * log1p(m * u));
  return stretch + (m * (log(shifted + m) - 1)) + series - log1p(excess);
}

/// above / below * exp(exponent). A pole is a zero of `below`, so the reciprocal is smooth there.
struct Scaled {
  Array above;
  Array below;
  Array exponent;
};

/// gamma(z + m) / gamma(z), by reflection of each argument that is not positive.
Scaled rising(X z, X m) {
  const Array end = z + m;
  const auto sine = [](X x) { return where(x > 0, 1, sin_pi(x) / pi); };
  const auto across = [&] {
    const Array rises = end > 0;
    const Array size = lgamma(where(rises, end, z)) + lgamma(1 - where(rises, z, end));
    return where(rises, size, -size);
  };
  const Array exponent =
      cond((z > 0) == (end > 0), [&] { return log_rising(where(z > 0, z, 1 - end), m); }, across);
  const auto sines = [&] {
    const Array is_between_poles = is_gamma_pole(z) & is_gamma_pole(end);
    return Scaled{where(is_between_poles, cos_pi(m), sine(z)),
                  where(is_between_poles, 1, sine(end)), exponent};
  };
  return cond((z > 0) & (end > 0), [&] { return Scaled{number(1), number(1), exponent}; }, sines);
}

Array scalar_poch(X z, X m) {
  // A product is exact for small integers, and right in z at the poles. The other factor is then 1,
  // and carries the derivative in m.
  const Array steps = where(is_whole(m) & (abs(m) <= 64), round(m), 0);
  const auto multiply = [&](X k, const Leaves& s) {
    return Iteration{{s[0] * (z + where(steps > 0, k - 1, -k))}, k < abs(steps)};
  };
  const Array product = iterate({number(1)}, steps != 0, multiply)[0];
  const Scaled ratio = rising(z + steps, m - steps);
  const Array rest = zero_or_product(ratio.above / ratio.below, exp(ratio.exponent));
  const Array is_infinite = is_gamma_pole(z + m) & !is_gamma_pole(z);
  return where(is_infinite, infinity, where(steps < 0, rest / product, rest * product));
}

/// The beta function, as a factor and an exponent.
std::pair<Array, Array> scaled_beta(X a, X b) {
  const Array low = where(a < b, a, b);
  const Array high = where(a < b, b, a);
  // It is finite where a pole of the numerator meets one of the denominator.
  const Array is_swapped = is_gamma_pole(low) | (-low > high);
  const Array small = where(is_swapped, high, low);
  const Scaled ratio = rising(where(is_swapped, low, high), small);
  const Array is_infinite = is_gamma_pole(small) | (ratio.above == 0);
  const Array sign = cond(small > 0, [] { return number(1); }, [&] { return gamma_sign(small); });
  return {where(is_infinite, infinity, sign * ratio.below / ratio.above),
          where(is_infinite, 0, lgamma(small) - ratio.exponent)};
}

Array scalar_comb(X n, X k) {
  const Array fewer = where(k < n - k, k, n - k);
  const Array smooth = exp(log_rising(n - fewer + 1, fewer) - lgamma(fewer + 1));
  const Array is_product = is_whole(fewer) & (fewer >= 0) & (fewer <= 64);
  const Array steps = stop_gradient(fewer);
  const Array base = stop_gradient(n) - steps;
  const auto multiply = [&](X i, const Leaves& s) {
    return Iteration{{s[0] * (base + i) / i}, i < steps};
  };
  const Array product = iterate({number(1)}, is_product & (steps > 0), multiply)[0];
  const Array value = with_value(smooth, where(is_product & isfinite(product), product, smooth));
  return where((k >= 0) & (k <= n), value, 0);
}

}  // namespace

Array stirling_error(X a) {
  const Array inverse = 1 / a;
  return inverse * polynomial(square(inverse), stirling_series);
}

Array log_gamma_1p(X a) {
  const Coefficients& series = tables::reciprocal_gamma;
  return -log1p(a * polynomial(a, Coefficients(series.begin() + 1, series.end())));
}

Array log_rising(X a, X m) {
  const Array low = where(m < 0, a + m, a);
  const Array step = where(m < 0, -m, m);
  const Array size = cond(
      step > 4 * low, [&] { return lgamma(low + step) - lgamma(low); },
      [&] {
        return where(isinf(low), zero_or_product(step, low), log_rising_by_little(low, step));
      });
  return where(m < 0, -size, size);
}

Array log_beta(X a, X b) {
  const Array low = where(a < b, a, b);
  return lgamma(low) - log_rising(where(a < b, b, a), low);
}

Array gamma(const Operand& x) {
  return in_double("gamma", x, [](X a) {
    return with_slope(
        a, [](X at) { return gamma_value(at); }, [](X at, X y) { return y * scalar_digamma(at); });
  });
}

Array gammaln(const Operand& x) {
  return library::on_floats(
      "gammaln", {x}, [](const Leaves& a) { return where(a[0] == -infinity, a[0], lgamma(a[0])); });
}

Array gammasgn(const Operand& x) {
  return library::each_float("gammasgn", {x}, [](const Leaves& elements) {
    X a = elements[0];
    const Array sign = where(a == 0, copysign(1, a), gamma_sign(a));
    return stop_gradient(defined_if((a >= 0) | ((a < 0) & !is_whole(a)), sign));
  });
}

Array factorial(const Operand& n) {
  return in_double("factorial", n, [](X a) { return where(a < 0, 0, gamma(a + 1)); });
}

Array multigammaln(const Operand& a, std::int64_t d) {
  if (d < 0) library::reject(ErrorKind::value, "multigammaln needs d >= 0, not {}; change it", d);
  const auto size = static_cast<double>(d);
  return in_double("multigammaln", a, [&](X x) {
    const auto add = [&](X j, X total) { return total + lgamma(x - (0.5 * j)); };
    const Array total = fori_loop(0, d, add, number(size * (size - 1) / 4 * std::log(pi)));
    return defined_if(x > (size - 1) / 2, total);
  });
}

Array poch(const Operand& z, const Operand& m) {
  return in_double("poch", {z, m}, [](const Leaves& x) {
    // Between two poles it has no derivative in m.
    const Array step = library::singular(x[1], is_gamma_pole(x[0]) & is_gamma_pole(x[0] + x[1]));
    return with_forward_slopes({x[0], step},
                               [](const Leaves& a) { return scalar_poch(a[0], a[1]); });
  });
}

Array beta(const Operand& a, const Operand& b) {
  return in_double("beta", {a, b}, [](const Leaves& x) {
    const auto [factor, exponent] = scaled_beta(x[0], x[1]);
    return library::singular(factor * exp(exponent), is_gamma_pole(x[0]) | is_gamma_pole(x[1]));
  });
}

Array betaln(const Operand& a, const Operand& b) {
  return in_double("betaln", {a, b}, [](const Leaves& x) {
    const auto [factor, exponent] = scaled_beta(x[0], x[1]);
    return library::singular(log(magnitude(factor)) + exponent,
                             is_gamma_pole(x[0]) | is_gamma_pole(x[1]));
  });
}

Array comb(const Operand& n, const Operand& k, bool repetition) {
  return in_double("comb", {n, k}, [&](const Leaves& x) {
    if (!repetition) return scalar_comb(x[0], x[1]);
    return where((x[1] == 0) & (x[0] >= 0) & (x[0] < 1), 1, scalar_comb(x[0] + x[1] - 1, x[1]));
  });
}

}  // namespace adjoin::special

namespace adjoin {

Array lgamma(const Operand& x) {
  using library::X;
  return library::each_float("lgamma", {x}, [](const library::Leaves& a) {
    return special::with_slope(
        a[0], [](X at) { return special::scalar_lgamma(at); },
        [](X at, X /*y*/) { return special::scalar_digamma(at); });
  });
}

Array digamma(const Operand& x) {
  return library::each_float(
      "digamma", {x}, [](const library::Leaves& a) { return special::scalar_digamma(a[0]); });
}

}  // namespace adjoin
