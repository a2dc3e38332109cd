// The regularised incomplete gamma functions, and their inverses.
#include "library/special/elementary.h"
#include "library/special/gamma.h"
#include "library/special/incomplete.h"
#include "library/special/tables.h"

namespace adjoin::special {
namespace {

/// Temme's uniform expansion, for a large a and an x near it, where the other methods are slow.
Tail uniform_gamma_tail(X a, X x) {
  const Array mu = (x - a) / a;
  const Array eta = mu * sqrt(2 * log1p_curvature(mu));
  const Array inverse = 1 / a;
  // Integration by parts gives each coefficient in eta from the one two places above.
  const Coefficients& f = tables::temme_series;
  Array next = 0;
  Array after_next = 0;
  Array series = 0;
  for (int n = static_cast<int>(f.size()) - 2; n >= 0; --n) {
    const Array coefficient = f[n + 1] + ((n + 2) * after_next * inverse);
    series = (series * eta) + coefficient;
    after_next = std::exchange(next, coefficient);
  }
  const Array correction = series / (sqrt_two_pi * sqrt(a) * (1 + (after_next * inverse)));
  const Array is_upper = mu >= 0;
  const Array z = where(is_upper, eta, -eta) * sqrt(0.5 * a);
  return {-square(z), (0.5 * erfcx(z)) + where(is_upper, correction, -correction), is_upper};
}

Tail gamma_tail(X a, X x, X log_x) {
  const auto small = [&] {
    const Array sum = sum_series([&](X k) { return SeriesTerm{-x / k, x / k, 1 / (a + k)}; });
    return Tail::from_power((a * log_x) - log_gamma_1p(a), a * sum);
  };
  const auto general = [&] {
    const auto lower = [&] {
      const auto term = [&](X k) { return SeriesTerm{x / (a + k), x / (a + k)}; };
      return (1 + sum_series(term)) / a;
    };
    const Array is_upper = x >= a + 1;
    const Array factor = cond(is_upper, [&] { return scaled_upper_gamma(a, x); }, lower);
    // For a small a, the pole of lgamma(a) would cancel in second derivatives.
    return cond(
        a < 1, [&] { return Tail{(a * log_x) - x - log_gamma_1p(a), a * factor, is_upper}; },
        [&] { return Tail{log_gamma_kernel(a, x, log_x), factor, is_upper}; });
  };
  const auto regular = [&] {
    return cond((a >= 20) & (x > 0.5 * a) & (x < 2 * a), [&] { return uniform_gamma_tail(a, x); },
                [&] { return cond((a < 1) & (x < 1.5), small, general); });
  };
  const auto edge = [&] { return Tail{number(0), number(0), x > a}; };
  return cond(isfinite(log_x) & (a >= 0) & isfinite(a), regular, edge);
}

Array gamma_probability(X a, X x, End end) { return gamma_tail(a, x, log(x)).probability(end); }

/// The lower tail's slope in x.
Array gamma_density(X a, X x) {
  // Dividing the kernel by x would cancel in the derivative where a is near 1.
  const auto inside = [&] {
    const Array log_x = log(x);
    const Array plain = ((a - 1) * log_x) - x - lgamma(a);
    return exp(
        with_value(plain, where(a < asymptotic, plain, log_gamma_kernel(a, x, log_x) - log_x)));
  };
  const auto at_edge = [&] {
    return where(x == 0, pow(x, a - 1) * exp(-x - lgamma(a)), number(0));
  };
  return cond((x == 0) | isinf(x) | isinf(a), at_edge, inside);
}

Array gamma_slope_in_shape(X a, X x, End end) {
  return library::slope_in({a, x}, 0,
                           [&](const Leaves& at) { return gamma_probability(at[0], at[1], end); });
}

Array incomplete_gamma(std::string_view function, X a, X x, End end) {
  const auto value = [&](const Leaves& at) { return Leaves{gamma_probability(at[0], at[1], end)}; };
  const auto rule = [&](const Leaves& at, const Leaves& /*y*/, const Leaves& d) {
    const Array density = gamma_density(at[0], at[1]);
    return Leaves{(d[0] * gamma_slope_in_shape(at[0], at[1], end)) +
                  (d[1] * (end == End::lower ? density : -density))};
  };
  return in_double(function, {a, x}, [&](const Leaves& at) {
    const Array is_indeterminate = (at[0] == at[1]) & ((at[0] == 0) | isinf(at[0]));
    return defined_if((at[0] >= 0) & (at[1] >= 0) & !is_indeterminate,
                      with_derivative(at, value, rule)[0]);
  });
}

Array gamma_quantile(X a, X p, End end) {
  // The first term of the series gives a lower bound, which is tight for a small x. Otherwise
  // Wilson and Hilferty's cube is near.
  const Array log_lower = end == End::lower ? log(p) : log1p(-p);
  const Array bound = exp((log_lower + where(a < 1, log_gamma_1p(a), lgamma(a + 1))) / a);
  const Array normal = end == End::lower ? ndtri(p) : -ndtri(p);
  const Array root = 1 - (1 / (9 * a)) + (normal / (3 * sqrt(a)));
  const Array start = maximum(bound, where(a < 1, 0, a * root * square(root)));
  const auto at = [&](X x) {
    const Array log_x = log(x);
    return TailAndSlope(gamma_tail(a, x, log_x), log_gamma_kernel(a, x, log_x));
  };
  return cond(
      start < 1e-20, [&] { return Array(bound); }, [&] { return invert_tail(p, end, start, at); });
}

Array inverse_gamma(std::string_view function, X a, X p, End end) {
  const auto value = [&](const Leaves& at) { return Leaves{gamma_quantile(at[0], at[1], end)}; };
  const auto rule = [&](const Leaves& at, const Leaves& x, const Leaves& d) {
    const Array density = (end == End::lower ? 1 : -1) * gamma_density(at[0], x[0]);
    const Array in_shape = gamma_slope_in_shape(at[0], x[0], end);
    return Leaves{(d[1] / density) - (d[0] * library::guarded_quotient(in_shape, density, true))};
  };
  return in_double(function, {a, p}, [&](const Leaves& at) {
    const Array is_end = (at[1] == 0) | (at[1] == 1);
    const Array has_shape = ((at[0] > 0) & isfinite(at[0])) | ((at[0] >= 0) & is_end);
    return defined_if(has_shape & (at[1] >= 0) & (at[1] <= 1), with_derivative(at, value, rule)[0]);
  });
}

}  // namespace

Array log_gamma_kernel(X a, X x, X log_x) {
  const Array plain = (a * log_x) - x - lgamma(a);
  const auto by_stirling = [&] {
    return (0.5 * (log(a) - log_two_pi)) - stirling_error(a) - deviance(a, x, x - a);
  };
  return with_value(plain, cond(a < asymptotic, [&] { return Array(plain); }, by_stirling));
}

Array scaled_upper_gamma(X a, X x) {
  const Array first = (x - a) + 1;
  return 1 / continued_fraction(first, [&](X k) {
           return FractionTerm{k * (a - k), first + (2 * k), k * maximum(abs(a - k), 1)};
         });
}

Array log_gamma_quantile_slope(X a, X log_x) {
  const auto lower = [](const Leaves& at) {
    return gamma_tail(at[0], exp(at[1]), at[1]).probability(End::lower);
  };
  return -library::slope_in({a, log_x}, 0, lower) * exp(-log_gamma_kernel(a, exp(log_x), log_x));
}

Array gammainc(const Operand& a, const Operand& x) {
  return incomplete_gamma("gammainc", a, x, End::lower);
}

Array gammaincc(const Operand& a, const Operand& x) {
  return incomplete_gamma("gammaincc", a, x, End::upper);
}

Array gammaincinv(const Operand& a, const Operand& y) {
  return inverse_gamma("gammaincinv", a, y, End::lower);
}

Array gammainccinv(const Operand& a, const Operand& y) {
  return inverse_gamma("gammainccinv", a, y, End::upper);
}

}  // namespace adjoin::special
