// The special functions whose arguments or results are complex.
#include "adjoin/complex.h"
#include "library/special/gamma.h"

namespace adjoin::special {
namespace {

/// `f` of each element, which it is given as a c128 scalar.
Array each_complex(std::string_view function, X z, FunctionRef<Array(X)> f) {
  return library::fused([&] {
    const library::ElementType type = trace::promote_to_complex(trace::common_type({z}));
    const auto one = [&](const Leaves& a) { return Leaves{f(asarray(a[0], DType::c128))}; };
    return library::convert(library::map_batch(function, {z}, 0, one)[0], type);
  });
}

/// A function that is real on the positive axis, from its values in the upper half-plane.
Array by_conjugation(X z, FunctionRef<Array(X)> f) {
  const Array is_below = signbit(imag(z));
  const Array w = f(where(is_below, conj(z), z));
  return where(is_below, conj(w), w);
}

/// For a real part of at least 1/2. The logarithm of the product would cross the cut.
Array loggamma_on_right(X z) {
  const Array shifted = z + asymptotic;
  const auto add = [&](X k, X total) { return total + log(z + k); };
  const Array product = fori_loop(0, asymptotic, add, zeros_like(z));
  return ((shifted - 0.5) * (log(shifted) - 1)) + stirling_error(shifted) +
         (0.5 * (log_two_pi - 1)) - product;
}

Array loggamma_above(X z) {
  const Array x = real(z);
  const Array y = imag(z);
  const Array right = loggamma_on_right(where(x < 0.5, 1 - z, z));
  // sin(pi z) is (i / 2) exp(-i pi z) (1 - exp(2 pi i z)), and the last factor stays off the cut.
  const auto reflected = [&] {
    const Array angle = pi * (x - round(x));
    const Array decay = exp((-2 * pi) * y);
    const Array rest = make_complex((2 * decay * square(sin(angle))) - expm1((-2 * pi) * y),
                                    -decay * sin(2 * angle));
    const Array value = make_complex(log_two_pi - (pi * y), pi * (x - 0.5)) - log(rest) - right;
    return where(rest == 0, make_complex(not_a_number, not_a_number), value);
  };
  return cond(x < 0.5, reflected, [&] { return Array(right); });
}

/// Faddeeva's function in the upper half-plane, from the trapezoid rule and the residue at z. Of
/// the two staggered grids it takes the one that is further from z.
Array faddeeva_near(X z) {
  constexpr double spacing = 0.45;
  const Array place = real(z) / spacing;
  const Array offset = where(abs(place - round(place)) < 0.25, 0.5, number(0));
  const auto add = [&](X k, X total) {
    const Array node = (k + offset) * spacing;
    const Array weight = where(node == 0, 0.5, exp(-square(node)));
    return total + (weight / ((z - node) * (z + node)));
  };
  const Array i = make_complex(0, number(1));
  const Array sum = i * z * fori_loop(0, 16, add, zeros_like(z)) * (2 * spacing / pi);
  const Array wave = exp(i * z * (2 * pi / spacing)) * where(offset == 0, 1, -1);
  return sum + (2 * exp(-(z * z)) * wave / (wave - 1));
}

Array faddeeva_above(X z) {
  const auto far = [&] {
    const Array inverse = 1 / z;
    const Coefficients series = from_ratios(28, [](long double k) { return k - 0.5L; });
    const Array sum = make_complex(0, inv_sqrtpi) * inverse * polynomial(inverse * inverse, series);
    // Close to the real axis, the real part is this exponential alone.
    const auto with_bell = [&] { return sum + exp(-(z * z)); };
    return cond((imag(z) < 1e-3) & (abs(real(z)) < 28), with_bell, [&] { return Array(sum); });
  };
  return cond(hypot(real(z), imag(z)) > 7, far, [&] { return faddeeva_near(z); });
}

/// The normalised Legendre function at cos(theta), for m >= 0.
Array spherical_legendre(X n, X m, X theta) {
  const Array sine = magnitude(sin(theta));
  const Array cosine = cos(theta);
  // The state is multiplied by 2^(500 s[2]), since it can underflow on the diagonal and then
  // recover.
  const auto step = [&](X k, const Leaves& s) {
    const auto weight = [&](X l) { return sqrt((square(l) - square(m)) / ((4 * square(l)) - 1)); };
    const Array on_diagonal = -sqrt(1 + (0.5 / k)) * sine * s[0];
    const Array beyond = ((cosine * s[0]) - (weight(k - 1) * s[1])) / weight(k);
    const Array next = where(k <= m, on_diagonal, beyond);
    const Array is_small = (k <= m) & (abs(next) < 0x1p-500) & (next != 0);
    const Array is_large = (s[2] > 0) & (abs(next) > 1);
    const Array scale = where(is_small, 0x1p500, where(is_large, 0x1p-500, number(1)));
    const Array shifts = s[2] + where(is_small, 1, where(is_large, -1, 0));
    return Iteration{{next * scale, where(k <= m, 0, s[0] * scale), shifts}, k < n};
  };
  const Leaves last = iterate({number(0.5 * inv_sqrtpi), number(0), number(0)}, n > 0, step);
  return where(m > n, 0, last[0] * pow(0x1p-500, last[2]));
}

}  // namespace

Array loggamma(const Operand& z) {
  if (!library::is_complex(z)) {
    return library::on_floats("loggamma", {z},
                              [](const Leaves& x) { return defined_if(x[0] >= 0, lgamma(x[0])); });
  }
  return each_complex("loggamma", z, [](X a) {
    return by_conjugation(a, [](X above) { return loggamma_above(above); });
  });
}

Array wofz(const Operand& z) {
  return each_complex("wofz", z, [](X a) {
    const Array is_below = imag(a) < 0;
    const Array above = faddeeva_above(where(is_below, -a, a));
    return cond(
        is_below, [&] { return (2 * exp(-(a * a))) - above; }, [&] { return Array(above); });
  });
}

Array sph_harm_y(const Operand& n, const Operand& m, const Operand& theta, const Operand& phi) {
  library::require_integers(n, "the degree of sph_harm_y");
  library::require_integers(m, "the order of sph_harm_y");
  return library::fused([&] {
    const auto legendre = [](const Leaves& a) {
      const Array order = stop_gradient(a[1]);
      const Array value = spherical_legendre(stop_gradient(a[0]), abs(order), a[2]);
      return where(order < 0, cos_pi(order) * value, value);
    };
    const Array size = in_double("sph_harm_y", {n, m, theta},
                                 [&](const Leaves& a) { return with_forward_slopes(a, legendre); });
    const Array cosine =
        in_double("sph_harm_y", {m, phi}, [](const Leaves& a) { return cos(a[0] * a[1]); });
    const Array sine =
        in_double("sph_harm_y", {m, phi}, [](const Leaves& a) { return sin(a[0] * a[1]); });
    return make_complex(size * cosine, size * sine);
  });
}

}  // namespace adjoin::special
