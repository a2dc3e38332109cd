// Bessel functions of any real order, for orders and arguments of either sign.
#include "library/special/bessel_methods.h"

namespace adjoin::special {
namespace {

using Bessel = FunctionRef<Array(X v, X x)>;

/// `f`, which is given x >= 0, with the parity that a whole order has.
Array of_first_kind(std::string_view function, X v, X x, Bessel f) {
  return in_double(function, {v, x}, [&](const Leaves& a) {
    const Array is_negative = a[1] < 0;
    // At a negative x the orders nearby give complex numbers.
    const Array order = library::singular(a[0], is_negative);
    const Array value = with_forward_slopes({order, magnitude(a[1])},
                                            [&](const Leaves& at) { return f(at[0], at[1]); });
    const Array whole = round(a[0]);
    const Array parity = where(is_negative, defined_if(a[0] == whole, cos_pi(whole)), 1);
    return defined_if(isfinite(a[0]) & !isnan(a[1]), value * parity);
  });
}

Array of_second_kind(std::string_view function, X v, X x, Bessel f) {
  return in_double(function, {v, x}, [&](const Leaves& a) {
    const Array value = with_forward_slopes({a[0], magnitude(a[1])},
                                            [&](const Leaves& at) { return f(at[0], at[1]); });
    return defined_if(isfinite(a[0]) & (a[1] >= 0), value);
  });
}

Array reflected_j(X v, X x) {
  const Cylinder at = bessel_j_and_y(magnitude(v), x);
  return where(v < 0, (cos_pi(v) * at.j) + zero_or_product(sin_pi(v), at.y), at.j);
}

Array reflected_y(X v, X x) {
  const Cylinder at = bessel_j_and_y(magnitude(v), x);
  return where(v < 0, zero_or_product(cos_pi(v), at.y) - (sin_pi(v) * at.j), at.y);
}

Array reflected_i(X v, X x, Scaling scaling) {
  const Array i = bessel_i(magnitude(v), x, scaling);
  const auto reflected = [&] {
    const Array k = bessel_k(-v, x, Scaling::none);
    return i -
           zero_or_product(sin_pi(v), (2 / pi) * (scaling == Scaling::scaled ? k * exp(-x) : k));
  };
  const Array value = cond(v < 0, reflected, [&] { return Array(i); });
  return where(isinf(x), scaling == Scaling::scaled ? 0 : infinity, value);
}

Array reflected_k(X v, X x, Scaling scaling) {
  return where(isinf(x), 0, bessel_k(magnitude(v), x, scaling));
}

Array spherical_j(X n, X x) {
  const Array v = n + 0.5;
  const auto near = [&] {
    const Array lead = pow(0.5 * x, n) / gamma(minimum(v, 165) + 1);
    return where(n == 0, 1, 0.5 / inv_sqrtpi * lead) * bessel_series(v, -0.25 * square(x));
  };
  const auto far = [&] { return (sqrt_two_pi / 2) * bessel_j_and_y(v, x).j / sqrt(x); };
  return cond(is_in_series_range(v, x), near, far);
}

Array spherical_y(X n, X x) { return (sqrt_two_pi / 2) * bessel_j_and_y(n + 0.5, x).y / sqrt(x); }

/// `f` has the parity of n + `shift`.
Array spherical(std::string_view function, X n, X x, bool derivative, int shift, Bessel f) {
  return in_double(function, {n, x}, [&](const Leaves& a) {
    const Array order = trunc(stop_gradient(a[0]));
    const auto value = [&](const Leaves& at) {
      const Array m = stop_gradient(at[0]);
      if (!derivative) return f(m, at[1]);
      const Array above = (m + 1) * f(m + 1, at[1]);
      const Array below = zero_or_product(m, f(maximum(m - 1, 0), at[1]));
      return where(isinf(above), -above, (below - above) / ((2 * m) + 1));
    };
    const Array size = with_forward_slopes({order, magnitude(a[1])}, value);
    const Array parity = where(a[1] < 0, cos_pi(order + (shift + (derivative ? 1 : 0))), 1);
    return defined_if((order >= 0) & !isnan(a[1]), where(isinf(a[1]), 0, size * parity));
  });
}

Array whole_order(X n) { return is_float(n.dtype()) ? trunc(stop_gradient(n)) : n; }

}  // namespace

Array jv(const Operand& v, const Operand& x) {
  return of_first_kind("jv", v, x, [](X order, X a) { return reflected_j(order, a); });
}

Array yv(const Operand& v, const Operand& x) {
  return of_second_kind("yv", v, x, [](X order, X a) { return reflected_y(order, a); });
}

Array iv(const Operand& v, const Operand& x) {
  return of_first_kind("iv", v, x,
                       [](X order, X a) { return reflected_i(order, a, Scaling::none); });
}

Array ive(const Operand& v, const Operand& x) {
  return of_first_kind("ive", v, x,
                       [](X order, X a) { return reflected_i(order, a, Scaling::scaled); });
}

Array kv(const Operand& v, const Operand& x) {
  return of_second_kind("kv", v, x,
                        [](X order, X a) { return reflected_k(order, a, Scaling::none); });
}

Array kve(const Operand& v, const Operand& x) {
  return of_second_kind("kve", v, x,
                        [](X order, X a) { return reflected_k(order, a, Scaling::scaled); });
}

Array jn(const Operand& n, const Operand& x) { return jv(n, x); }
Array yn(const Operand& n, const Operand& x) { return yv(whole_order(n), x); }
Array kn(const Operand& n, const Operand& x) { return kv(whole_order(n), x); }

Array spherical_jn(const Operand& n, const Operand& x, bool derivative) {
  return spherical("spherical_jn", n, x, derivative, 0, [](X m, X a) { return spherical_j(m, a); });
}

Array spherical_yn(const Operand& n, const Operand& x, bool derivative) {
  return spherical("spherical_yn", n, x, derivative, 1, [](X m, X a) { return spherical_y(m, a); });
}

}  // namespace adjoin::special
