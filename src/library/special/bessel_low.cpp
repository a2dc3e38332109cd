// Bessel functions of the orders 0 and 1, as polynomials without loops.
#include "library/special/series.h"
#include "library/special/tables.h"

namespace adjoin::special {
namespace {

/// The sign of x^2 in the ascending series: J and Y oscillate, and I and K do not.
constexpr double oscillating = -1;
constexpr double modified = 1;

Coefficients ascending_coefficients(int n, int count) {
  return from_ratios(count, [&](long double k) { return 1 / (k * (k + n)); });
}

/// J_n or I_n.
Array regular_series(int n, X x, double sign, int count) {
  const Array sum = polynomial((0.25 * sign) * square(x), ascending_coefficients(n, count));
  return n == 0 ? sum : 0.5 * x * sum;
}

/// pi Y_n / 2, or (-1)^(n + 1) K_n.
Array singular_series(int n, X x, double sign, int count) {
  Coefficients weighted = ascending_coefficients(n, count);
  long double digamma = -std::numbers::egamma_v<long double>;
  for (int k = 0; k < count; ++k) {
    weighted[k] = static_cast<double>(weighted[k] * (digamma + (0.5L * n / (k + 1))));
    digamma += 1.0L / (k + 1);
  }
  const Array sum = polynomial((0.25 * sign) * square(x), weighted);
  const Array logarithmic =
      zero_or_product(regular_series(n, x, sign, count), log(x) - std::numbers::ln2);
  return n == 0 ? logarithmic - sum : logarithmic - (0.5 * x * sum) + (sign / x);
}

/// J_n and Y_n for x > 4.
std::pair<Array, Array> waves(int n, X x) {
  const Array inverse = 1 / x;
  const Array p = fitted(square(inverse), n == 0 ? tables::hankel_p0 : tables::hankel_p1);
  const Array q = inverse * fitted(square(inverse), n == 0 ? tables::hankel_q0 : tables::hankel_q1);
  // Subtracting the phase from x itself would round it.
  const Array sum = sin(x) + cos(x);
  const Array difference = sin(x) - cos(x);
  const Array cosine = n == 0 ? sum : difference;
  const Array sine = n == 0 ? difference : -sum;
  const Array scale = inv_sqrtpi * sqrt(inverse);
  return {scale * ((p * cosine) - (q * sine)), scale * ((p * sine) + (q * cosine))};
}

Array with_parity(int n, X x, X of_magnitude) {
  return n == 0 ? of_magnitude : where(x < 0, -of_magnitude, of_magnitude);
}

Array low_order_j(std::string_view function, int n, X x) {
  return in_double(function, x, [&](X a) {
    return cond(
        abs(a) > 4, [&] { return with_parity(n, a, waves(n, magnitude(a)).first); },
        [&] { return regular_series(n, a, oscillating, 18); });
  });
}

Array low_order_y(std::string_view function, int n, X x) {
  return in_double(function, x, [&](X a) {
    const auto near = [&] { return (2 / pi) * singular_series(n, magnitude(a), oscillating, 18); };
    return defined_if(a >= 0, cond(a > 4, [&] { return waves(n, a).second; }, near));
  });
}

Array low_order_i(std::string_view function, int n, X x, bool is_scaled) {
  return in_double(function, x, [&](X a) {
    const auto near = [&] {
      const Array sum = regular_series(n, a, modified, 38);
      return is_scaled ? sum * exp(-abs(a)) : sum;
    };
    const auto far = [&] {
      const auto ratio = [&](long double k) {
        return ((((2 * k) - 1) * ((2 * k) - 1)) - (4 * n)) / (8 * k);
      };
      const Array size = magnitude(a);
      const Array scaled =
          polynomial(1 / size, from_ratios(30, ratio)) / (sqrt_two_pi * sqrt(size));
      // The exponential alone would overflow first.
      const Array root = exp(0.5 * size);
      return with_parity(n, a, is_scaled ? scaled : where(isinf(a), size, scaled * root * root));
    };
    return cond(abs(a) > 20, far, near);
  });
}

Array low_order_k(std::string_view function, int n, X x, bool is_scaled) {
  return in_double(function, x, [&](X a) {
    const auto near = [&] {
      const Array k = ((2 * n) - 1) * singular_series(n, magnitude(a), modified, 14);
      return is_scaled ? k * exp(a) : k;
    };
    const auto far = [&] {
      const Array scaled = fitted(1 / a, n == 0 ? tables::k0_far : tables::k1_far) / sqrt(a);
      return is_scaled ? scaled : scaled * exp(-a);
    };
    return defined_if(a >= 0, cond(a > 2, far, near));
  });
}

}  // namespace

Array j0(const Operand& x) { return low_order_j("j0", 0, x); }
Array j1(const Operand& x) { return low_order_j("j1", 1, x); }
Array y0(const Operand& x) { return low_order_y("y0", 0, x); }
Array y1(const Operand& x) { return low_order_y("y1", 1, x); }
Array i0(const Operand& x) { return low_order_i("i0", 0, x, false); }
Array i0e(const Operand& x) { return low_order_i("i0e", 0, x, true); }
Array i1(const Operand& x) { return low_order_i("i1", 1, x, false); }
Array i1e(const Operand& x) { return low_order_i("i1e", 1, x, true); }
Array k0(const Operand& x) { return low_order_k("k0", 0, x, false); }
Array k0e(const Operand& x) { return low_order_k("k0e", 0, x, true); }
Array k1(const Operand& x) { return low_order_k("k1", 1, x, false); }
Array k1e(const Operand& x) { return low_order_k("k1e", 1, x, true); }

}  // namespace adjoin::special
