// Debye's expansions serve where the order or the argument is large. Elsewhere Temme's methods give
// K at an order mu within 1/2 of 0, and at an imaginary argument that is a Hankel function. A
// recurrence then climbs to the order.
#include "library/special/bessel_methods.h"

#include "adjoin/complex.h"
#include "library/special/tables.h"

namespace adjoin::special {
namespace {

/// A function at two orders, the second one above the first.
using Orders = std::pair<Array, Array>;

/// From this length of (v, x) on, Debye's expansions of I and K reach full precision.
constexpr double debye_radius = 50;

/// Debye's polynomials u_k(p) / p^k, in p^2.
std::vector<Coefficients> debye_polynomials() {
  std::vector<Coefficients> all = {{1}};
  for (int k = 0; k < 13; ++k) {
    Coefficients next(k + 2);
    for (int j = 0; j <= k; ++j) {
      const double power = k + (2 * j);
      next[j] += all[k][j] * ((power / 2) + (1 / (8 * (power + 1))));
      next[j + 1] -= all[k][j] * ((power / 2) + (5 / (8 * (power + 3))));
    }
    all.push_back(next);
  }
  return all;
}

/// The even and the odd terms of Debye's series. The sign is that of v^2 in `radius` squared.
std::pair<Array, Array> debye_sums(X v, X radius, int sign) {
  const std::vector<Coefficients> polynomials = debye_polynomials();
  const Array inverse = 1 / radius;
  const Array p_squared = sign * square(v * inverse);
  const Array step = sign * square(inverse);
  std::array<Array, 2> sums = {number(0), number(0)};
  for (std::size_t k = polynomials.size(); k-- > 0;) {
    sums[k % 2] = (sums[k % 2] * step) + polynomial(p_squared, polynomials[k]);
  }
  return {sums[0], sums[1] * inverse};
}

/// I for a direction of 1, and K for -1.
Array debye_modified(X v, X x, int direction, Scaling scaling) {
  const Array radius = hypot(v, x);
  const auto [even, odd] = debye_sums(v, radius, 1);
  const Array rest = v * ((v / (radius + x)) - asinh(v / x));
  const Array root = exp((0.5 * direction) * (scaling == Scaling::scaled ? rest : rest + x));
  const double scale = direction > 0 ? 1 / sqrt_two_pi : sqrt_two_pi / 2;
  return scale * (even + (direction * odd)) / sqrt(radius) * root * root;
}

Array turned_by(X angle) { return make_complex(cos(angle), sin(angle)); }
Array turned_by_pi_times(X x) { return make_complex(cos_pi(x), sin_pi(x)); }

/// J + iY, for an order well below x.
Array debye_hankel(X v, X x) {
  const Array p = v / x;
  const Array radius = x * sqrt((1 - p) * (1 + p));
  const auto [even, odd] = debye_sums(v, radius, -1);
  // The phase is in three parts, since their sum would be rounded.
  const Array phase = turned_by(x) * turned_by(v * (asin(p) - (v / (radius + x)))) *
                      turned_by_pi_times(-0.5 * v) * make_complex(inv_sqrtpi, -inv_sqrtpi);
  return phase * make_complex(even, -odd) * (1 / sqrt(radius));
}

/// K(z) for |z| <= 2, from `log_ratio` = log(2 / z), and the real q = z^2 / 4. The second is
/// multiplied by z / 2.
Orders temme_series(X mu, X log_ratio, X q) {
  std::array<Coefficients, 2> parts;
  for (std::size_t k = 0; k < 24; ++k) parts[k % 2].push_back(tables::reciprocal_gamma[k]);
  const Array even = polynomial(square(mu), parts[0]);
  const Array odd = polynomial(square(mu), parts[1]);
  const Array gamma_above = 1 / (even + (mu * odd));
  const Array gamma_below = 1 / (even - (mu * odd));
  const Array sigma = mu * log_ratio;
  const Array up = exp(sigma);
  const Array down = exp(-sigma);
  const auto ratio = [](long double k) { return 1 / (2 * k * ((2 * k) + 1)); };
  const Array sinh_over_mu =
      where(abs(real(sigma)) < 1, log_ratio * polynomial(sigma * sigma, from_ratios(12, ratio)),
            (up - down) * (0.5 / mu));
  const Array f =
      (gamma_above * gamma_below) * ((sinh_over_mu * even) - ((up + down) * (0.5 * odd)));
  const Array p = up * (0.5 * gamma_above);
  const auto add = [&](X k, const Leaves& s) {
    const Array scale = q / (k * (square(k) - square(mu)));
    const Array next_f = ((s[2] * k) + s[3] + s[4]) * scale;
    const Array next_p = s[3] * (scale * (k + mu));
    return Leaves{s[0] + next_f, s[1] + (next_p - (next_f * k)), next_f, next_p,
                  s[4] * (scale * (k - mu))};
  };
  const Leaves sums = fori_loop(1, 15, add, Leaves{f, p, f, p, down * (0.5 * gamma_below)});
  return {sums[0], sums[1]};
}

/// K(z) exp(z) sqrt(2 z / pi) for |z| > 2, by Miller's method. The number of steps does not depend
/// on the order, so that the derivative in it converges at 1/2 too.
Orders temme_recurrence(X mu, X z, X steps) {
  const auto weight = [&](X n) { return square(n + 0.5) - square(mu); };
  const auto descend = [&](X k, const Leaves& s) {
    const Array n = steps + 1 - k;
    const Array denominator = ((z + n) * 2) - (s[0] * weight(n));
    // Its size is moderate, so the quotient needs no scaling.
    const Array ratio =
        library::is_complex(z)
            ? conj(denominator) * (1 / (square(real(denominator)) + square(imag(denominator))))
            : 1 / denominator;
    return Iteration{{ratio, 1 + (ratio * s[1] * (weight(n - 1) / n))}, n > 1};
  };
  const Leaves last = iterate({zeros_like(z), ones_like(z)}, true, descend);
  const Array lower = 1 / last[1];
  return {lower, lower * (1 + (((mu + 0.5) - (last[0] * weight(0))) / z))};
}

/// J + iY at the orders mu and mu + 1.
Orders temme_hankel(X mu, X x) {
  const auto near = [&] {
    const Array log_ratio = make_complex(std::numbers::ln2 - log(x), pi / 2);
    const auto [lower, upper] = temme_series(mu, log_ratio, -0.25 * square(x));
    const Array factor = turned_by_pi_times((-0.5 * mu) - 0.5) * (2 / pi);
    return Orders(factor * lower, factor * upper * (2 / x));
  };
  const auto far = [&] {
    const auto [lower, upper] = temme_recurrence(mu, make_complex(0, -x), ceil(14 + (440 / x)));
    const Array factor =
        turned_by(x) * turned_by_pi_times((-0.5 * mu) - 0.25) * (sqrt2 * inv_sqrtpi / sqrt(x));
    return Orders(factor * lower, factor * upper * make_complex(0, -1));
  };
  return cond(x > 2, far, near);
}

/// Climbs some steps from the order mu, or until it overflows. The sign is 1 for K and -1 for J +
/// iY.
Orders climbed(const Orders& start, X mu, X x, X steps, int sign) {
  const auto climb = [&](X k, const Leaves& s) {
    const Array next = (s[1] * (2 * (mu + k) / x)) + (s[0] * sign);
    return Iteration{{s[1], next}, (k < steps) & isfinite(s[1])};
  };
  const Leaves last = iterate({start.first, start.second}, steps > 0, climb);
  return {last[0], last[1]};
}

/// J or I from the ascending series.
Array ascending(X v, X x, int sign) {
  // Beyond that order the power is 0 wherever this is used.
  const Array lead = pow(0.5 * x, v) / gamma(where(v > 165, 165, v) + 1);
  return lead * bessel_series(v, (0.25 * sign) * square(x));
}

}  // namespace

Array bessel_series(X v, X q) {
  return 1 + sum_series([&](X k) {
           const Array ratio = q / (k * (v + k));
           return SeriesTerm{ratio, abs(ratio)};
         });
}

Array is_in_series_range(X v, X x) { return (square(x) <= 4 * (v + 1)) & ((v < 160) | (x < 0.01)); }

Cylinder bessel_j_and_y(X v, X x) {
  // Debye's expansion holds up to an order some way below x.
  const Array is_far = x >= 60;
  const Array steps = where(is_far, maximum(ceil(v - x + (14 * cbrt(x))), 0), round(v));
  const Array mu = v - steps;
  const auto debye = [&] {
    const auto next = [&](X k, const Orders& s) {
      return Orders(s.second, debye_hankel(mu + k, x));
    };
    const Array zero = make_complex(number(0), 0);
    return fori_loop(0, 2, next, Orders(zero, zero));
  };
  const Orders start = cond(is_far, debye, [&] { return temme_hankel(mu, x); });
  const auto [hankel, above] = climbed(start, mu, x, steps, -1);
  const Array y = imag(hankel);
  // Above x the recurrence loses J, which then follows from its ratio and the Wronskian.
  const auto from_wronskian = [&, &above = above] {
    const auto term = [&](X k) { return FractionTerm{-1, 2 * (v + 1 + k) / x, 1}; };
    const Array ratio = 1 / continued_fraction(2 * (v + 1) / x, term);
    return where(isfinite(imag(above)), (2 / pi) / x / ((ratio * y) - imag(above)), 0);
  };
  const auto outside = [&, &hankel = hankel] {
    return cond(v > x, from_wronskian, [&] { return real(hankel); });
  };
  const Array j = cond(is_in_series_range(v, x), [&] { return ascending(v, x, -1); }, outside);
  return {j, where((x == 0) | ((v > x) & !isfinite(y)), -infinity, y)};
}

Array bessel_i(X v, X x, Scaling scaling) {
  const auto near = [&] {
    const Array sum = ascending(v, x, 1);
    return scaling == Scaling::scaled ? sum * exp(-x) : sum;
  };
  return cond((hypot(v, x) < debye_radius) | (x < 0.01), near,
              [&] { return debye_modified(v, x, 1, scaling); });
}

Array bessel_k(X v, X x, Scaling scaling) {
  const bool is_scaled = scaling == Scaling::scaled;
  const auto by_recurrence = [&] {
    const Array steps = round(v);
    const Array mu = v - steps;
    const auto near = [&] {
      const auto [lower, upper] = temme_series(mu, std::numbers::ln2 - log(x), 0.25 * square(x));
      const Array factor = is_scaled ? exp(x) : number(1);
      return Orders(factor * lower, factor * upper * (2 / x));
    };
    const auto far = [&] {
      const auto [lower, upper] = temme_recurrence(mu, x, ceil(14 + (220 / x)));
      const Array factor = (sqrt_two_pi / 2) * (is_scaled ? number(1) : exp(-x)) / sqrt(x);
      return Orders(factor * lower, factor * upper);
    };
    return climbed(cond(x > 2, far, near), mu, x, steps, 1).first;
  };
  const Array k = cond(hypot(v, x) < debye_radius, by_recurrence,
                       [&] { return debye_modified(v, x, -1, scaling); });
  return where(x == 0, infinity, k);
}

}  // namespace adjoin::special
