// The zeta functions, and what follows from them and from Bernoulli's numbers.
#include "library/special/series.h"

namespace adjoin::special {
namespace {

/// B_2k / (2k + offset)!, for k from 0.
Coefficients bernoulli_over_factorials(int count, int offset) {
  Coefficients coefficients = from_ratios(
      count, [&](long double k) { return 1 / (((2 * k) + offset) * ((2 * k) + offset - 1)); });
  for (int k = 0; k < count; ++k) coefficients[k] *= bernoulli_number(2 * k);
  return coefficients;
}

/// Euler and Maclaurin's formula, for q > 0.
Array zeta_sum(X s, X q) {
  constexpr int direct = 12;
  const auto add = [&](X k, X total) { return total + pow(q + (direct - 1 - k), -s); };
  const Array end = q + direct;
  const Array power = pow(end, 1 - s);
  const Coefficients weights = bernoulli_over_factorials(12, 0);
  const Array inverse = 1 / end;
  Array term = power * inverse * s * inverse;
  Array total = weights[1] * term;
  for (int k = 2; k < std::ssize(weights); ++k) {
    term = term * ((s + ((2 * k) - 3)) * inverse) * ((s + ((2 * k) - 2)) * inverse);
    total += weights[k] * term;
  }
  total += power * ((1 / (s - 1)) + (0.5 * inverse));
  return fori_loop(0, direct, add, where(power == 0, 0, total));
}

Array hurwitz_zeta(X s, X q) {
  const auto positive = [&] { return zeta_sum(s, q); };
  // The terms with negative bases are the difference of two more sums.
  const auto negative = [&] {
    const Array sign = defined_if(s == round(s), cos_pi(round(s)));
    const Array below = floor(q);
    const Array nearest = zeta_sum(s, q - below) + (sign * zeta_sum(s, (below + 1) - q));
    return where(q == below, infinity, nearest - (sign * zeta_sum(s, 1 - q)));
  };
  return defined_if(s >= 1, where(s == 1, infinity, cond(q > 0, positive, negative)));
}

Array riemann_zeta(X s) {
  const Array is_reflected = s < -0.1;
  const Array sum = zeta_sum(where(is_reflected, 1 - s, s), number(1));
  const auto reflected = [&] {
    const Array size = exp(lgamma(1 - s) + ((s - 1) * log_two_pi));
    return zero_or_product(sin_pi(0.5 * s), 2 * size * sum);
  };
  return cond(is_reflected, reflected, [&] { return Array(sum); });
}

/// The dilogarithm of 1 - exp(-u), for |u| <= log 2.
Array dilogarithm(X u) {
  return u * (polynomial(square(u), bernoulli_over_factorials(11, 1)) - (0.25 * u));
}

}  // namespace

Array zeta(const Operand& s) {
  return in_double("zeta", Leaves{s}, [](const Leaves& x) {
    return with_forward_slopes(x, [](const Leaves& a) { return riemann_zeta(a[0]); });
  });
}

Array zeta(const Operand& s, const Operand& q) {
  return in_double("zeta", {s, q}, [](const Leaves& x) {
    return with_forward_slopes({library::singular(x[0], x[1] < 0), x[1]},
                               [](const Leaves& a) { return hurwitz_zeta(a[0], a[1]); });
  });
}

Array polygamma(const Operand& n, const Operand& x) {
  return in_double("polygamma", {n, x}, [](const Leaves& a) {
    const Array order = stop_gradient(a[0]);
    const auto higher = [&] {
      const Array factor = defined_if(order == round(order), -cos_pi(order) * gamma(order + 1));
      return factor * zeta(order + 1, a[1]);
    };
    return cond(order == 0, [&] { return digamma(a[1]); }, higher);
  });
}

Array spence(const Operand& x) {
  return in_double("spence", x, [](X a) {
    const Array is_inverted = a > 2;
    const Array z = where(is_inverted, 1 / a, a);
    const Array is_reflected = z < 0.5;
    const Array logarithm = log(z);
    const Array other = log1p(-z);
    const Array series = dilogarithm(-where(is_reflected, other, logarithm));
    const Array reflected = (pi * pi / 6) - zero_or_product(other, logarithm) - series;
    const Array near = where(is_reflected, reflected, series);
    return where(is_inverted, (-0.5 * square(logarithm)) - near, near);
  });
}

Array bernoulli(std::int64_t n, Location where) {
  detail::note(where);
  if (n < 0) library::reject(ErrorKind::value, "bernoulli needs n >= 0, not {}; change it", n);
  Coefficients numbers;
  for (std::int64_t k = 0; k <= n; ++k) numbers.push_back(bernoulli_number(k));
  return array(numbers, where);
}

}  // namespace adjoin::special
