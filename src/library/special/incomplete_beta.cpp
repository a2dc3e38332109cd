// The regularised incomplete beta functions, and their inverses. Both x and y = 1 - x are passed
// around, since only the smaller has all its digits.
#include "library/special/elementary.h"
#include "library/special/gamma.h"
#include "library/special/incomplete.h"

namespace adjoin::special {
namespace {

Array log_of_share(X x, X y) { return where(x < 0.5, log(x), log1p(-y)); }

/// a y - b x, which is zero at the mean.
Array below_mean(X a, X b, X x, X y) {
  const Array low = where(x < 0.5, a, b);
  const Array high = where(x < 0.5, b, a);
  const Array share = where(x < 0.5, x, y);
  const Array total = a + b;
  const Array part = total - high;
  const Array error = stop_gradient((high - (total - part)) + (low - part));
  const Array gap = library::fused_multiply_add(-total, share, low) - (error * share);
  return where(x < 0.5, gap, -gap);
}

/// The first two terms of Temme's uniform expansion, for huge shapes and an x that is `w` standard
/// deviations from the mean. The continued fraction would take very many steps there.
Tail uniform_beta_tail(X a, X b, X deviation, X w) {
  const auto skew = [&](X shape, X other, int sign) {
    const Array step = sign * deviation / shape;
    return other / (a + b) * step * polynomial(w * step, {1.0 / 3, -0.25, 0.2, -1.0 / 6, 1.0 / 7});
  };
  const Array bend = 2 * (skew(a, b, 1) + skew(b, a, -1));
  const Array stretch = sqrt(1 - (bend * w));
  const Array z = w * stretch * (1 / sqrt2);
  return {-square(z), (0.5 * erfcx(-z)) + (bend / (sqrt_two_pi * stretch * (1 + stretch))), false};
}

/// For x up to about the mean.
Tail left_beta_tail(X a, X b, X x, X y) {
  const auto series = [&] {
    const Array sum = sum_series([&](X k) {
      return SeriesTerm{(k - b) * x / k, maximum(abs(k - b), 1) * x / k, 1 / (a + k)};
    });
    return Tail::from_power((a * log_of_share(x, y)) + log_rising(b, a) - log_gamma_1p(a), a * sum);
  };
  // The even part of the usual fraction, after DiDonato and Morris, in which nothing cancels.
  const auto fraction = [&] {
    const Array lead = below_mean(a, b, x, y) + 1;
    const auto term = [&](X k) {
      const Array inverse = 1 / (a + ((2 * k) - 1));
      const Array scale = k * x * inverse;
      const Array common = scale * ((a + (k - 1)) * inverse) * ((a + b + (k - 1)) * x);
      const Array rest = (a + k) / (a + ((2 * k) + 1)) * (lead + (k * (1 + y)));
      return FractionTerm{common * (b - k), k + (scale * (b - k)) + rest,
                          common * maximum(abs(b - k), 1)};
    };
    const Array factor = 1 / continued_fraction(lead * (a / (a + 1)), term);
    // For a small b, the pole of lgamma(b) would cancel in second derivatives.
    const auto without_pole = [&] {
      const Array powers = (a * log_of_share(x, y)) + (b * log_of_share(y, x));
      return Tail{powers + log_rising(a, b) - log_gamma_1p(b), b * factor, false};
    };
    return cond(b < 1, without_pole,
                [&] { return Tail{log_beta_kernel(a, b, x, y), factor, false}; });
  };
  const Array deviation = sqrt(a / (a + b) * b);
  const Array w = -below_mean(a, b, x, y) / deviation;
  return cond((minimum(a, b) > 1e10) & (abs(w) < 100),
              [&] { return uniform_beta_tail(a, b, deviation, w); },
              [&] { return cond(a < 1, series, fraction); });
}

Tail beta_tail(X a, X b, X x, X y) {
  const auto regular = [&] {
    const Array swaps = x * (b + 1) > y * (a + 1);
    Tail tail = left_beta_tail(where(swaps, b, a), where(swaps, a, b), where(swaps, y, x),
                               where(swaps, x, y));
    tail.is_upper = tail.is_upper != swaps;
    return tail;
  };
  const auto edge = [&] { return Tail{number(0), number(0), (y == 0) | ((x > 0) & (a < b))}; };
  return cond((x > 0) & (y > 0) & (a > 0) & (b > 0) & isfinite(a + b), regular, edge);
}

/// At (a, b, x, y).
Array beta_probability(const Leaves& at, End end) {
  return beta_tail(at[0], at[1], at[2], at[3]).probability(end);
}

/// That tail's slope in x.
Array beta_density(X a, X b, X x, X y, End end) {
  const Array scale = log_beta(a, b);
  const auto inside = [&] {
    const Array plain = ((a - 1) * log_of_share(x, y)) + ((b - 1) * log_of_share(y, x)) - scale;
    const Array from_kernel = log_beta_kernel(a, b, x, y) - log(x * y);
    return exp(with_value(plain, where(minimum(a, b) < asymptotic, plain, from_kernel)));
  };
  const auto at_end = [&] { return zero_or_product(pow(x, a - 1) * pow(y, b - 1), exp(-scale)); };
  const Array density = cond((x == 0) | (y == 0), at_end, inside);
  return end == End::lower ? density : -density;
}

Array beta_slope_in_shape(const Leaves& at, std::size_t k, End end) {
  return library::slope_in(at, k, [&](const Leaves& x) { return beta_probability(x, end); });
}

Array incomplete_beta(std::string_view function, const Leaves& operands, End end) {
  const auto with_y = [](const Leaves& x) { return Leaves{x[0], x[1], x[2], 1 - x[2]}; };
  const auto value = [&](const Leaves& x) { return Leaves{beta_probability(with_y(x), end)}; };
  const auto rule = [&](const Leaves& x, const Leaves& /*y*/, const Leaves& d) {
    const Leaves at = with_y(x);
    return Leaves{(d[0] * beta_slope_in_shape(at, 0, end)) +
                  (d[1] * beta_slope_in_shape(at, 1, end)) +
                  (d[2] * beta_density(at[0], at[1], at[2], at[3], end))};
  };
  return in_double(function, operands, [&](const Leaves& at) {
    const Array is_indeterminate = (at[0] == at[1]) & ((at[0] == 0) | isinf(at[0]));
    const Array is_valid = (at[0] >= 0) & (at[1] >= 0) & (at[2] >= 0) & (at[2] <= 1);
    return defined_if(is_valid & !is_indeterminate, with_derivative(at, value, rule)[0]);
  });
}

/// Gives x and y. It solves for the odds x / y, from which both follow with all their digits.
Leaves beta_quantile(X a, X b, X p, End end) {
  const auto shares = [](X odds) {
    return Leaves{where(isinf(odds), 1, odds / (1 + odds)), 1 / (1 + odds)};
  };
  const auto at = [&](X odds) {
    const Leaves x = shares(odds);
    return TailAndSlope(beta_tail(a, b, x[0], x[1]), log_beta_kernel(a, b, x[0], x[1]));
  };
  // Near an end, the first term of the series is a good start. For large shapes the logarithm of
  // the odds is nearly normal, and for huge ones that is exact to rounding.
  const Array scale = log_beta(a, b);
  const Array x = exp(((end == End::lower ? log(p) : log1p(-p)) + log(a) + scale) / a);
  const Array y = exp(((end == End::lower ? log1p(-p) : log(p)) + log(b) + scale) / b);
  const Array spread = (end == End::lower ? 1 : -1) * ndtri(p) * sqrt((1 / a) + (1 / b));
  const Array small = where(x * (b + 1) < 0.3, x, where(y * (a + 1) < 0.3, 1 / y, a / b));
  const Array start = where(minimum(a, b) > 100, a / b * exp(spread), small);
  return shares(cond(
      minimum(a, b) > 1e19, [&] { return Array(start); },
      [&] { return invert_tail(p, end, start, at); }));
}

Array inverse_beta(std::string_view function, const Leaves& operands, End end) {
  const auto value = [&](const Leaves& at) { return beta_quantile(at[0], at[1], at[2], end); };
  const auto rule = [&](const Leaves& at, const Leaves& x, const Leaves& d) {
    const Array density = beta_density(at[0], at[1], x[0], x[1], end);
    const auto in_shape = [&](std::size_t k) {
      const Array slope = beta_slope_in_shape({at[0], at[1], x[0], x[1]}, k, end);
      return d[k] * library::guarded_quotient(slope, density, true);
    };
    const Array dx = (d[2] / density) - in_shape(0) - in_shape(1);
    return Leaves{dx, -dx};
  };
  return in_double(function, operands, [&](const Leaves& at) {
    const Array has_shapes = (at[0] > 0) & (at[1] > 0) & isfinite(at[0] + at[1]);
    return defined_if(has_shapes & (at[2] >= 0) & (at[2] <= 1),
                      with_derivative(at, value, rule)[0]);
  });
}

}  // namespace

Array log_beta_kernel(X a, X b, X x, X y) {
  const Array plain = (a * log_of_share(x, y)) + (b * log_of_share(y, x)) - log_beta(a, b);
  const auto by_stirling = [&] {
    const Array total = a + b;
    const Array gap = below_mean(a, b, x, y);
    const Array errors = stirling_error(total) - stirling_error(a) - stirling_error(b);
    return (0.5 * (log(a / total * b) - log_two_pi)) + errors - deviance(a, total * x, -gap) -
           deviance(b, total * y, gap);
  };
  return with_value(plain,
                    cond(minimum(a, b) < asymptotic, [&] { return Array(plain); }, by_stirling));
}

Array betainc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta("betainc", {a, b, x}, End::lower);
}

Array betaincc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta("betaincc", {a, b, x}, End::upper);
}

Array betaincinv(const Operand& a, const Operand& b, const Operand& y) {
  return inverse_beta("betaincinv", {a, b, y}, End::lower);
}

Array betainccinv(const Operand& a, const Operand& b, const Operand& y) {
  return inverse_beta("betainccinv", {a, b, y}, End::upper);
}

}  // namespace adjoin::special
