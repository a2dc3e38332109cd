#include "library/special/series.h"

#include <algorithm>
#include <cmath>

namespace adjoin::special {
namespace {

/// Well below a rounding error, since derivatives converge a few terms after the value.
constexpr double negligible = 1e-18;
constexpr double most_steps = 4e6;

}  // namespace

Array in_double(std::string_view function, const Leaves& operands,
                FunctionRef<Array(const Leaves&)> f) {
  return library::each_float(function, operands, [&](const Leaves& elements) {
    Leaves wide;
    for (X element : elements) wide.push_back(asarray(element, DType::f64));
    return f(wide);
  });
}

Array in_double(std::string_view function, X x, FunctionRef<Array(X)> f) {
  return in_double(function, Leaves{x}, [&](const Leaves& wide) { return f(wide[0]); });
}

Array with_slope(X x, FunctionRef<Array(X)> value, FunctionRef<Array(X, X)> slope) {
  return with_derivative(x, value, [&](X at, X y, X dx) { return dx * slope(at, y); });
}

Array number(double value) { return asarray(value, DType::f64); }

Array defined_if(X condition, X x) { return x * where(condition, 1, not_a_number); }

Array magnitude(X x) { return with_value(where(x < 0, -x, x), abs(stop_gradient(x))); }

Array zero_or_product(X x, X y) { return library::guarded_product(x, y, {true, false}); }

Array error_of_square(X x, X squared) {
  return trace::apply(trace::is_weak(x), [&](trace::Trace& trace) {
    return trace.builder().emit(ir::OpCode::fma, trace.values({x, x, -squared}));
  });
}

Array sin_pi(X x) {
  const Array nearest = round(x);
  const Array sine = sin(pi * (x - nearest));
  return where(2 * round(0.5 * nearest) == nearest, sine, -sine);
}

Array cos_pi(X x) { return sin_pi(0.5 - magnitude(x - (2 * round(0.5 * x)))); }

// Estrin's scheme, whose chain of dependent ops is short. The first terms, which decide the
// rounding, are added last.
Array polynomial(X x, const Coefficients& coefficients) {
  const std::size_t first = std::min<std::size_t>(2, coefficients.size() - 1);
  Leaves terms(coefficients.begin() + first, coefficients.end());
  for (Array power = x; terms.size() > 1; power = square(power)) {
    Leaves pairs;
    for (std::size_t k = 0; k < terms.size(); k += 2) {
      pairs.push_back(k + 1 < terms.size() ? terms[k] + (power * terms[k + 1]) : terms[k]);
    }
    terms = std::move(pairs);
  }
  Array total = terms[0];
  for (std::size_t k = first; k-- > 0;) total = (total * x) + coefficients[k];
  return total;
}

Array polynomial(X x, const Coefficients& for_f32, const Coefficients& for_f64) {
  return polynomial(x, x.dtype() == DType::f32 ? for_f32 : for_f64);
}

Coefficients from_ratios(int count, FunctionRef<long double(long double)> ratio) {
  Coefficients coefficients = {1};
  long double last = 1;
  for (int k = 1; k < count; ++k) {
    last *= ratio(k);
    coefficients.push_back(static_cast<double>(last));
  }
  return coefficients;
}

double bernoulli_number(std::int64_t n) {
  constexpr std::array first = {1.0, -0.5, 1.0 / 6, 0.0, -1.0 / 30, 0.0, 1.0 / 42, 0.0, -1.0 / 30};
  if (n < std::ssize(first)) return first[n];
  if (n % 2 == 1) return 0;
  // 2 n! zeta(n) / (2 pi)^n, which overflows from n = 260.
  long double size = 0;
  for (int k = 100; k > 0; --k) size += 2 * std::pow(static_cast<long double>(k), -n);
  for (std::int64_t k = 1; k <= std::min<std::int64_t>(n, 300); ++k) {
    size *= k / (2 * std::numbers::pi_v<long double>);
  }
  const double rounded = n < 260 ? static_cast<double>(size) : infinity;
  return n % 4 == 0 ? -rounded : rounded;
}

Array fitted(X x, std::span<const Piece> pieces) {
  const Piece& piece = pieces.front();
  const auto within = [&] {
    const Array centred = x - ((piece.low + piece.high) / 2);
    return polynomial(centred * (2 / (piece.high - piece.low)), piece.coefficients);
  };
  if (pieces.size() == 1) return within();
  return cond(x <= piece.high, within, [&] { return fitted(x, pieces.subspan(1)); });
}

Leaves iterate(const Leaves& initial, X starts, FunctionRef<Iteration(X, const Leaves&)> step) {
  using State = std::tuple<Leaves, Array, Array>;
  const auto goes_on = [](const State& s) {
    return std::get<2>(s) & (std::get<1>(s) < most_steps);
  };
  const auto body = [&](const State& s) {
    const Array k = std::get<1>(s) + 1;
    const Iteration next = step(k, std::get<0>(s));
    return State(next.state, k, next.goes_on);
  };
  State last = while_loop(goes_on, body, State(initial, number(0), starts));
  for (Array& x : std::get<0>(last)) x = where(std::get<2>(last), not_a_number, x);
  return std::get<0>(last);
}

Array sum_series(FunctionRef<SeriesTerm(X)> term) {
  const auto step = [&](X k, const Leaves& s) {
    const SeriesTerm next = term(k);
    const Array power = s[1] * next.ratio;
    const Array bound = s[2] * stop_gradient(next.bound);
    const Array peak = maximum(s[3], bound);
    // Terms that are zero still have derivatives, so take a few in any case.
    return Iteration{{s[0] + (power * next.weight), power, bound, peak},
                     (bound > negligible * peak) | (k < 4)};
  };
  return iterate({number(0), number(1), number(1), number(0)}, true, step)[0];
}

// Steed's method, which adds up the differences between convergents.
Array continued_fraction(X first, FunctionRef<FractionTerm(X)> term) {
  const auto step = [&](X k, const Leaves& s) {
    const FractionTerm next = term(k);
    const Array ratio = 1 / (next.denominator + (next.numerator * s[1]));
    const Array change = next.numerator * ratio * s[2];
    const Array size = abs(stop_gradient(ratio));
    const Array bound = stop_gradient(next.bound) * size * s[3];
    const Array total = s[0] + change;
    return Iteration{{total, ratio, -ratio * change, size * bound},
                     bound > negligible * abs(total)};
  };
  return iterate({first, number(0), number(1), number(1)}, true, step)[0];
}

}  // namespace adjoin::special
