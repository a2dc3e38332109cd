// The exponential, sine, cosine and Fresnel integrals.
#include "library/special/incomplete.h"
#include "library/special/tables.h"

namespace adjoin::special {
namespace {

using Pair = std::pair<Array, Array>;

Array exp1_value(X x) {
  const auto near = [&] {
    const auto ratio = [](long double k) { return -k / ((k + 1) * (k + 1)); };
    return (x * polynomial(x, from_ratios(19, ratio))) - egamma - log(x);
  };
  const auto far = [&] {
    const Array inverse = 1 / x;
    return exp(-x) * inverse * fitted(inverse, tables::exp1_far);
  };
  return cond(x > 1, far, near);
}

/// exp(x) / x, without an overflow on the way.
Array exp_over(X x) {
  const Array root = exp(0.5 * x);
  return where(x == infinity, x, root / x * root);
}

Array expi_value(X x) {
  const auto near = [&] {
    return egamma + log(x) + sum_series([&](X k) { return SeriesTerm{x / k, x / k, 1 / k}; });
  };
  const auto far = [&] {
    return exp_over(x) * polynomial(1 / x, from_ratios(40, [](long double k) { return k; }));
  };
  return cond(x < 0, [&] { return -exp1_value(-x); }, [&] { return cond(x > 45, far, near); });
}

/// For a whole n >= -2.
Array expn_value(X n, X x) {
  const Array decay = exp(-x);
  const auto elementary = [&] {
    const Array inverse = 1 / x;
    return decay * inverse * (1 - (n * inverse * (1 - ((n + 1) * inverse))));
  };
  const auto upwards = [&] {
    const auto step = [&](X k, const Leaves& s) {
      return Iteration{{(decay - zero_or_product(x, s[0])) / k}, k + 1 < n};
    };
    return iterate({exp1_value(x)}, n > 1, step)[0];
  };
  const auto fraction = [&] { return zero_or_product(decay, scaled_upper_gamma(1 - n, x)); };
  return cond(n < 1, elementary, [&] { return cond((x <= 1.5) & (n < 30), upwards, fraction); });
}

/// Its first `exact` derivatives are integrals of lower order, which are right at 0 too.
Array scalar_expn(X n, X x, int exact) {
  if (exact == 0) return expn_value(n, x);
  const auto value = [](const Leaves& a) { return Leaves{expn_value(a[0], a[1])}; };
  const auto rule = [&](const Leaves& a, const Leaves& /*y*/, const Leaves& da) {
    return Leaves{da[1] * -scalar_expn(a[0] - 1, a[1], exact - 1)};
  };
  return with_derivative({n, x}, value, rule)[0];
}

Pair scalar_sici(X x) {
  const Array a = magnitude(x);
  const auto near = [&] {
    // The ratio of the terms in x^m and x^(m - 2).
    const auto ratio = [](long double m) { return -(m - 2) / (m * m * (m - 1)); };
    const Array u = square(x);
    const Array odd =
        polynomial(u, from_ratios(17, [&](long double k) { return ratio((2 * k) + 1); }));
    const Array even =
        polynomial(u, from_ratios(17, [&](long double k) { return ratio((2 * k) + 2); }));
    return Pair(x * odd, egamma + log(a) - (0.25 * u * even));
  };
  const auto far = [&] {
    const Array inverse = 1 / a;
    const Array u = square(inverse);
    const Array f = inverse * fitted(u, tables::sici_f);
    const Array g = u * fitted(u, tables::sici_g);
    const Array angle = where(isinf(a), 0, a);
    const Array si = (pi / 2) - (f * cos(angle)) - (g * sin(angle));
    const Array ci = (f * sin(angle)) - (g * cos(angle));
    return Pair(where(x < 0, -si, si), defined_if(x != -infinity, ci));
  };
  return cond(a > 4, far, near);
}

Pair scalar_fresnel(X x) {
  const Array squared = square(x);
  const Array t = (pi / 2) * squared;
  const auto near = [&] {
    // The ratio of the terms in t^m and t^(m - 2).
    const auto ratio = [](long double m) { return -((2 * m) - 3) / (((2 * m) + 1) * m * (m - 1)); };
    const Array u = square(t);
    const Array odd =
        polynomial(u, from_ratios(18, [&](long double k) { return ratio((2 * k) + 1); }));
    const Array even = polynomial(u, from_ratios(18, [&](long double k) { return ratio(2 * k); }));
    return Pair(x * t * odd * (1.0 / 3), x * even);
  };
  const auto far = [&] {
    const Array inverse = 1 / t;
    const Array scale = 1 / (pi * x);
    const Array f = scale * fitted(square(inverse), tables::fresnel_f);
    const Array g = scale * inverse * fitted(square(inverse), tables::fresnel_g);
    // Whole turns are taken from the square and from its rounding error separately.
    const auto reduced = [](X turns) { return turns - (4 * round(0.25 * turns)); };
    const Array error = stop_gradient(error_of_square(x, squared));
    const Array phase = where(isinf(squared), 0, 0.5 * (reduced(squared) + reduced(error)));
    const Array limit = where(x < 0, -0.5, 0.5);
    const Array sine = sin_pi(phase);
    const Array cosine = cos_pi(phase);
    return Pair(limit - (f * cosine) - (g * sine), limit + (f * sine) - (g * cosine));
  };
  return cond(t > 4, far, near);
}

/// The two loops fuse, and then share their work.
Pair both_in_double(std::string_view function, X x, Pair (*f)(X)) {
  const Leaves both = library::fused_all([&] {
    return Leaves{in_double(function, x, [&](X a) { return f(a).first; }),
                  in_double(function, x, [&](X a) { return f(a).second; })};
  });
  return {both[0], both[1]};
}

}  // namespace

Array exp1(const Operand& x) {
  return in_double("exp1", x, [](X a) {
    return with_slope(
        a, [](X at) { return exp1_value(at); },
        [](X at, X /*y*/) { return defined_if(at >= 0, -exp(-at) / at); });
  });
}

Array expi(const Operand& x) {
  return in_double("expi", x, [](X a) {
    return with_slope(
        a, [](X at) { return expi_value(at); }, [](X at, X /*y*/) { return exp_over(at); });
  });
}

Array expn(const Operand& n, const Operand& x) {
  return in_double("expn", {n, x}, [](const Leaves& a) {
    const Array order = trunc(stop_gradient(a[0]));
    const Array is_valid = (order >= 0) & (a[1] >= 0);
    const Array at = where(is_valid, a[1], not_a_number);
    const Array value = scalar_expn(order, at, 2);
    return defined_if(is_valid, where((order == 0) & (at == 0), infinity, value));
  });
}

std::pair<Array, Array> sici(const Operand& x) { return both_in_double("sici", x, scalar_sici); }

std::pair<Array, Array> fresnel(const Operand& x) {
  return both_in_double("fresnel", x, scalar_fresnel);
}

}  // namespace adjoin::special
