// `debug::check_grads`.
#include <algorithm>
#include <cmath>
#include <random>

#include "adjoin/complex.h"
#include "adjoin/creation.h"
#include "adjoin/debug.h"
#include "adjoin/elementwise.h"
#include "array/array_data.h"
#include "trace/complex_parts.h"

namespace adjoin {
namespace {

using detail::FlatTree;
using detail::Leaves;
using Function = std::function<Leaves(const Leaves&)>;
using Numbers = std::vector<double>;

double precision_of(const Leaves& leaves) {
  double precision = std::numeric_limits<double>::epsilon();
  for (const Array& leaf : leaves) {
    if (leaf.dtype() == DType::f32) precision = std::max(precision, 0x1p-23);
    if (is_half(leaf.dtype())) precision = std::max(precision, 0x1p-7);
  }
  return precision;
}

Numbers floats_in(const Leaves& leaves) {
  Numbers numbers;
  for (const Array& leaf : leaves) {
    if (is_float(leaf.dtype())) std::ranges::copy(leaf.to_vector(), std::back_inserter(numbers));
  }
  return numbers;
}

Leaves joined(Leaves a, const Leaves& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Leaves forward_derivative(const Function& f, const Leaves& x, const Leaves& tangents) {
  const auto flat = [&](const Leaves& leaves) { return FlatTree{f(leaves)}; };
  return detail::jvp(flat, {x}, {tangents}, {}).derivatives;
}

Leaves reverse_derivative(const Function& f, const Leaves& x, const Leaves& cotangents) {
  const auto flat = [&](const Leaves& leaves) { return FlatTree{f(leaves)}; };
  return detail::pull_back(*detail::vjp(detail::FlatFunction(flat), x, {}).pullback, {cotangents},
                           {});
}

class GradientChecker {
 public:
  explicit GradientChecker(const debug::CheckGradsOptions& options) : options_(options) {}

  /// `modes` lists, for messages, the derivatives that were already taken to make `f`.
  void check(const Function& f, const Leaves& x, int order, const std::string& modes) {
    if (order == 0) return;
    const Leaves y = f(x);
    const Leaves tangents = random_like(x);
    const Leaves cotangents = random_like(y);
    const double precision = precision_of(joined(x, y));
    const double step = options_.step > 0 ? options_.step : std::cbrt(precision);
    const double tolerance = options_.tolerance > 0 ? options_.tolerance : 2 * std::cbrt(precision);
    const Numbers expected = central_difference(f, x, tangents, step);
    // A bound on the error that rounding in the function's values causes in the finite differences.
    double noise = 0;
    for (const double value : floats_in(y)) {
      if (std::isfinite(value)) noise = std::max(noise, 16 * precision * std::abs(value) / step);
    }
    const auto compare = [&](double derivative, double difference, double scale,
                             const std::string& name) {
      if (std::abs(derivative - difference) <= (tolerance * scale) + noise) return;
      trace::reject(
          ErrorKind::value,
          "check_grads: the {} derivative gives {} where finite differences give {}; check "
          "custom rules, and that the point is clear of kinks and jumps",
          name, derivative, difference);
    };
    if (options_.forward) {
      const Numbers slopes = floats_in(forward_derivative(f, x, tangents));
      double largest = 0;
      for (const double slope : expected) largest = std::max(largest, std::abs(slope));
      for (std::size_t k = 0; k < slopes.size(); ++k)
        compare(slopes[k], expected[k], std::max(largest, tolerance), "forward" + modes);
      check([&](const Leaves& at) { return forward_derivative(f, at, tangents); }, x, order - 1,
            " over forward" + modes);
    }
    if (options_.reverse) {
      const auto [slope, scale] =
          dot(floats_in(reverse_derivative(f, x, cotangents)), floats_in(tangents));
      const auto [difference, other_scale] = dot(floats_in(cotangents), expected);
      compare(slope, difference, std::max({scale, other_scale, tolerance}), "reverse" + modes);
      check([&](const Leaves& at) { return reverse_derivative(f, at, cotangents); }, x, order - 1,
            " over reverse" + modes);
    }
  }

 private:
  /// The dot product, and the norm of its terms, which is the scale of its rounding error.
  static std::pair<double, double> dot(const Numbers& a, const Numbers& b) {
    double total = 0;
    double norm = 0;
    for (std::size_t k = 0; k < a.size(); ++k) {
      total += a[k] * b[k];
      norm = std::hypot(norm, a[k] * b[k]);
    }
    return {total, norm};
  }

  Leaves random_like(const Leaves& leaves) {
    Leaves directions;
    for (const Array& leaf : leaves) {
      Numbers numbers(leaf.size().value());
      for (double& number : numbers)
        number = is_float(leaf.dtype()) ? std::normal_distribution()(generator_) : 0;
      directions.push_back(astype(array(numbers, leaf.shape()), leaf.dtype()));
    }
    return directions;
  }

  static Numbers central_difference(const Function& f, const Leaves& x, const Leaves& direction,
                                    double step) {
    const auto at = [&](double distance) {
      Leaves point = x;
      for (std::size_t k = 0; k < x.size(); ++k) {
        if (is_float(x[k].dtype())) point[k] = x[k] + (distance * direction[k]);
      }
      return floats_in(f(point));
    };
    Numbers slopes = at(step);
    const Numbers behind = at(-step);
    for (std::size_t k = 0; k < slopes.size(); ++k)
      slopes[k] = (slopes[k] - behind[k]) / (2 * step);
    return slopes;
  }

  debug::CheckGradsOptions options_;
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): a check should give the same verdict each time.
  std::mt19937_64 generator_{1};
};

}  // namespace

void detail::check_grads(FlatFunction function, const Leaves& arguments,
                         const debug::CheckGradsOptions& options, Location where) {
  note(where);
  if (options.order < 1 || (!options.forward && !options.reverse)) {
    trace::reject(ErrorKind::value,
                  "check_grads has nothing to check; give it an order of 1 or more, and a mode");
  }
  const auto leaves_of = [&](const Leaves& x) {
    const trace::LocationGuard location;
    Leaves whole;
    auto next = x.begin();
    for (const Array& argument : arguments) {
      const Array& first = *next++;
      whole.push_back(trace::is_complex(argument) ? make_complex(first, *next++) : first);
    }
    return trace::split(function(whole).leaves);
  };
  GradientChecker(options).check(leaves_of, trace::split(arguments), options.order, "");
}

}  // namespace adjoin
