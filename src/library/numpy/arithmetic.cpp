#include "adjoin/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "library/numpy/common.h"

namespace adjoin {
namespace {

Array as_inexact(X x) { return library::convert(x, library::float_type(x)); }

Array round_integers(X x, std::int64_t digits) {
  const DType wide = library::total_type(x).dtype;
  if (digits > (wide == DType::u64 ? 19 : 18)) return zeros_like(x);
  std::uint64_t power = 1;
  for (std::int64_t k = 0; k < digits; ++k) power *= 10;
  const Array unit = asarray(power, wide);
  const auto [units, rest] = divmod(astype(x, wide), unit);
  const Array goes_up = (rest > unit - rest) | ((rest == unit - rest) & ((units & 1) == 1));
  return library::convert((units + goes_up) * unit, trace::element_type(x));
}

Array round_floats(X x, int decimals) {
  // The power of ten may be too large for the type, so it comes as two factors.
  const double most = x.dtype() == DType::f64 ? 308 : 38;
  const double digits = std::abs(static_cast<double>(decimals));
  const double first = std::pow(10.0, std::min(digits, most));
  const double second = std::pow(10.0, std::clamp(digits - most, 0.0, most));
  if (decimals < 0) return round(x / first / second) * second * first;
  const Array scaled = x * first * second;
  const double all_whole = x.dtype() == DType::f64 ? 0x1p53 : 0x1p24;
  return where(abs(scaled) < all_whole, round(scaled) / second / first, x);
}

Array ignoring_nan(X a, X b, X otherwise) {
  return where(isnan(a), b, where(isnan(b), a, otherwise));
}

/// `f` of the magnitudes of each pair of integers. As u64, even the lowest integer has one.
Array of_magnitudes(std::string_view name, X a, X b, Array (*f)(X, X)) {
  return fused([&] {
    const ElementType type = trace::common_type({a, b});
    const auto magnitude = [&](X x) {
      const Array common = library::convert(x, type);
      library::require_integers(common, fmt::format("the operands of {}", name));
      return astype(abs(widened(common, library::total_type(common))), DType::u64);
    };
    const auto each = [&](const Leaves& x) { return Leaves{f(x[0], x[1])}; };
    return library::convert(library::map_batch(name, {magnitude(a), magnitude(b)}, 0, each)[0],
                            type);
  });
}

Array euclid(X a, X b) {
  using Pair = std::pair<Array, Array>;
  const auto step = [](const Pair& x) { return Pair(x.second, x.first % x.second); };
  return while_loop([](const Pair& x) { return x.second != 0; }, step, Pair(a, b)).first;
}

enum class Stretching : bool { no, yes };

/// Whether the shapes match and the elements are equal. Sizes may be known only at run time.
Array are_all_equal(X first, X second, Stretching stretching, EqualNan equal_nan) {
  const bool stretches = stretching == Stretching::yes;
  if (!stretches && first.ndim() != second.ndim()) return asarray(false);
  return fused([&] {
    const int rank = std::max(first.ndim(), second.ndim());
    Array a = library::with_leading_axes(stop_gradient(first), rank);
    Array b = library::with_leading_axes(stop_gradient(second), rank);
    Array fits = asarray(true);
    for (int axis = 0; axis < rank; ++axis) {
      const Size m = a.shape(axis);
      const Size n = b.shape(axis);
      if (are_same(m, n)) continue;
      const Array matches = (m == n) | (((m == 1) | (n == 1)) & stretches);
      const Array i = iota(where(matches, where(m == 1, n, m), 0));
      a = take(a, where(m == 1, 0, i), axis);
      b = take(b, where(n == 1, 0, i), axis);
      fits &= matches;
    }
    return fits & all(equal_nan == EqualNan::yes ? (a == b) | (isnan(a) & isnan(b)) : a == b);
  });
}

}  // namespace

Array around(const Operand& x, int decimals) {
  if (decimals == 0 || (decimals > 0 && !is_inexact(x.dtype()))) return round(x);
  if (trace::is_complex(x))
    return library::on_parts(x, [&](X part) { return around(part, decimals); });
  if (!is_float(x.dtype()))
    return fused([&] { return round_integers(x, -std::int64_t{decimals}); });
  return library::on_floats("around", {x}, [&](const Leaves& wide) {
    return round_floats(stop_gradient(wide[0]), decimals);
  });
}

Array rint(const Operand& x) { return round(as_inexact(x)); }

Array fabs(const Operand& x) {
  return library::on_floats("fabs", {x}, [](const Leaves& wide) { return abs(wide[0]); });
}

std::pair<Array, Array> modf(const Operand& x) {
  library::require_real(x, "modf");
  return library::fused_pair([&] {
    const Array number = as_inexact(x);
    const Array whole = trunc(number);
    const Array fraction = number - whole;
    return std::pair(
        library::with_value(fraction, copysign(where(isinf(number), 0, fraction), number)), whole);
  });
}

std::pair<Array, Array> divmod(const Operand& a, const Operand& b) {
  return library::fused_pair([&] { return std::pair(floor_divide(a, b), remainder(a, b)); });
}

Array fmod(const Operand& a, const Operand& b) {
  for (X x : {a, b}) library::require_real(x, "fmod");
  return fused([&] {
    const ElementType type = trace::common_type({a, b});
    if (!is_float(type.dtype)) {
      const Array rest = remainder(a, b);
      return where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest);
    }
    // Unlike `abs`, this keeps the slope at zero.
    const Array x = library::convert(a, type);
    const Array is_negative = signbit(x);
    const Array magnitude = remainder(where(is_negative, -x, x), abs(library::convert(b, type)));
    return where(is_negative, -magnitude, magnitude);
  });
}

Array gcd(const Operand& a, const Operand& b) { return of_magnitudes("gcd", a, b, euclid); }

Array lcm(const Operand& a, const Operand& b) {
  return of_magnitudes("lcm", a, b,
                       [](X x, X y) { return floor_divide(x, maximum(euclid(x, y), 1)) * y; });
}

Array fmax(const Operand& a, const Operand& b) {
  return fused([&] { return ignoring_nan(a, b, maximum(a, b)); });
}

Array fmin(const Operand& a, const Operand& b) {
  return fused([&] { return ignoring_nan(a, b, minimum(a, b)); });
}

Array heaviside(const Operand& x, const Operand& at_zero) {
  return library::on_floats("heaviside", {x, at_zero}, [](const Leaves& wide) {
    return where(wide[0] == 0, wide[1], where(wide[0] < 0, 0, sign(wide[0])));
  });
}

Array deg2rad(const Operand& x) {
  return library::on_floats("deg2rad", {x},
                            [](const Leaves& wide) { return wide[0] * (std::numbers::pi / 180); });
}

Array rad2deg(const Operand& x) {
  return library::on_floats("rad2deg", {x},
                            [](const Leaves& wide) { return wide[0] * (180 / std::numbers::pi); });
}

Array exp2(const Operand& x) {
  return fused([&] { return pow(2.0, as_inexact(x)); });
}

Array float_power(const Operand& a, const Operand& b) {
  const auto wide = [](X x) { return astype(x, trace::is_complex(x) ? DType::c128 : DType::f64); };
  return fused([&] { return pow(wide(a), wide(b)); });
}

Array logaddexp2(const Operand& a, const Operand& b) {
  return library::on_floats("logaddexp2", {a, b}, [](const Leaves& wide) {
    X x = wide[0];
    X y = wide[1];
    // Not `maximum` and `abs`, whose kinks would spoil the second derivative at a tie.
    const Array larger = where(x > y, x, y);
    const Array gap = where((x == y) & isinf(x), 0, where(x > y, y, x) - larger);
    return larger + (log1p(exp2(gap)) * std::numbers::log2e);
  });
}

Array sinc(const Operand& x) {
  return fused([&] {
    constexpr double pi = std::numbers::pi;
    const ElementType type = library::float_type(x);
    const Array wide = widened(x, type);
    // The quotient's derivatives cancel near 0, so Taylor's series stands in there.
    const Array squared = square(pi * wide);
    Array series = 1;
    for (int k = 20; k > 0; k -= 2) series = 1 - (series * squared * (1.0 / (k * (k + 1))));
    // Whole periods are taken off exactly, before pi can round them.
    const Array phase = wide - (2 * round(real(wide) / 2));
    return library::convert(where(abs(wide) < 1 / pi, series, sin(pi * phase) / pi / wide), type);
  });
}

Array isneginf(const Operand& x) {
  library::require_real(x, "isneginf");
  return x == -infinity;
}

Array isposinf(const Operand& x) {
  library::require_real(x, "isposinf");
  return x == infinity;
}

Array iscomplex(const Operand& x) { return imag(x) != 0; }

Array isreal(const Operand& x) { return imag(x) == 0; }

Array array_equal(const Operand& a, const Operand& b, EqualNan equal_nan) {
  return are_all_equal(a, b, Stretching::no, equal_nan);
}

Array array_equiv(const Operand& a, const Operand& b) {
  return are_all_equal(a, b, Stretching::yes, EqualNan::no);
}

}  // namespace adjoin
