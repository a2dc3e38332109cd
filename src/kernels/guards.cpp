#include "kernels/guards.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace adjoin::kernels {
namespace {

using namespace runtime;

template <class T>
bool all_are_finite(std::span<const T> elements, std::size_t step = 1) {
  bool found = false;
  for (std::size_t k = 0; k < elements.size(); k += step) found |= !std::isfinite(elements[k]);
  return !found;
}

/// A dot or a convolution: each element of the result is a sum of products of two factors'
/// elements.
template <class T>
struct Bilinear {
  std::array<std::span<const T>, 2> factors;
  std::array<std::int64_t, 2> guards;
  std::span<T> result;
  /// Runs the kernel on other arrays. It adds the bias only when it writes into `result`.
  std::function<void(const T* first, const T* second, T* into)> run;

  /// Recomputes the result so that a guarded zero times inf or NaN counts as zero.
  ///
  /// The kernel first sums the finite terms alone. It then runs on arrays of 0 and ±1, to count
  /// each element's non-finite terms and to sum their signs. If all are infinities of one sign,
  /// that infinity is the element's value, and otherwise it is NaN.
  void repair() const {
    const std::array is_finite = {all_are_finite(factors[0]), all_are_finite(factors[1])};
    if ((guards[0] == 0 || is_finite[1]) && (guards[1] == 0 || is_finite[0])) return;
    const auto finite_part = [](T x) { return std::isfinite(x) ? x : 0; };
    run(mapped(0, finite_part).data(), mapped(1, finite_part).data(), result.data());
    std::vector<T> counts(result.size());
    std::vector<T> signs(result.size());
    for (const std::size_t k : {0, 1}) {
      if (is_finite[k]) continue;
      add_product(counts, k, mapped(k, [](T x) { return !std::isfinite(x); }),
                  mapped(1 - k, [&](T x) { return x != 0 || guards[1 - k] == 0; }));
      if (std::ranges::none_of(factors[k], [](T x) { return std::isinf(x); })) continue;
      add_product(signs, k, mapped(k, [](T x) { return std::isinf(x) ? sign(x) : 0; }),
                  mapped(1 - k, sign));
    }
    for (std::size_t k = 0; k < result.size(); ++k) {
      if (counts[k] == 0) continue;
      result[k] += std::abs(signs[k]) == counts[k] ? signs[k] * std::numeric_limits<T>::infinity()
                                                   : std::numeric_limits<T>::quiet_NaN();
    }
  }

 private:
  static T sign(T x) { return static_cast<T>(x > 0) - static_cast<T>(x < 0); }

  template <class Map>
  std::vector<T> mapped(std::size_t k, const Map& map) const {
    std::vector<T> elements(factors[k].size());
    std::ranges::transform(factors[k], elements.begin(),
                           [&](T x) { return static_cast<T>(map(x)); });
    return elements;
  }

  void add_product(std::vector<T>& sums, std::size_t k, const std::vector<T>& as_factor_k,
                   const std::vector<T>& other) const {
    std::vector<T> product(sums.size());
    run((k == 0 ? as_factor_k : other).data(), (k == 0 ? other : as_factor_k).data(),
        product.data());
    std::ranges::transform(sums, product, sums.begin(), std::plus<>());
  }
};

template <class T>
std::span<T> span_of(T* elements, std::int64_t count) {
  return {elements, static_cast<std::size_t>(count)};
}

template <class T>
void guard_dot(const DotCall& call, const std::function<void(const DotCall&)>& kernel) {
  const std::span<T> result = span_of(static_cast<T*>(call.product), call.rows * call.columns);
  if (result.empty()) return;
  // An inf or a NaN in b spoils a whole column of the product, and one in a spoils a whole row.
  if ((call.guards[0] == 0 || all_are_finite<T>(result.first(call.columns))) &&
      (call.guards[1] == 0 || all_are_finite<T>(result, call.columns)))
    return;
  const auto run = [&](const T* a, const T* b, T* into) {
    DotCall other = call;
    other.a = a;
    other.b = b;
    other.product = into;
    if (into != result.data()) other.bias = nullptr;
    kernel(other);
  };
  const Bilinear<T> dot{{span_of(static_cast<const T*>(call.a), call.rows * call.depth),
                         span_of(static_cast<const T*>(call.b), call.depth * call.columns)},
                        call.guards,
                        result,
                        run};
  dot.repair();
}

/// One triangle of a column-major matrix, or its transpose.
template <class T>
struct TriangularMatrix {
  const T* elements;
  bool is_upper;
  bool is_transposed;
  bool has_unit_diagonal = false;

  void solve(std::span<T> x) const {
    const std::size_t n = x.size();
    const auto place = [&](std::size_t step) {
      return is_upper == is_transposed ? step : n - 1 - step;
    };
    const auto at = [&](std::size_t i, std::size_t j) {
      return elements[is_transposed ? (i * n) + j : (j * n) + i];
    };
    for (std::size_t step = 0; step < n; ++step) {
      const std::size_t k = place(step);
      if (x[k] != 0 && !has_unit_diagonal) x[k] /= at(k, k);
      for (std::size_t later = step + 1; later < n && x[k] != 0; ++later)
        x[place(later)] -= at(place(later), k) * x[k];
      // This NaN has just spread to all the later elements.
      if (std::isnan(x[k])) return;
    }
  }
};

/// Solves again for each right-hand side, the operand at `position`, whose solution has a NaN.
template <class T, class Solve>
void solve_again(const RoutineArguments& arguments, std::size_t position, const Solve& solve) {
  if ((arguments.flags & guarded_solution) == 0) return;
  const std::int64_t n = arguments.size('n');
  for (std::int64_t k = 0; k < arguments.size('k'); ++k) {
    const std::span<T> x = span_of(arguments.buffer<T>(0) + (k * n), n);
    if (all_are_finite<T>(x)) continue;
    std::copy_n(arguments.buffer<T>(position) + (k * n), n, x.begin());
    solve(x);
  }
}

}  // namespace

void apply_guards(const DotCall& call, const std::function<void(const DotCall&)>& kernel) {
  (call.element_bytes == sizeof(float) ? guard_dot<float> : guard_dot<double>)(call, kernel);
}

void apply_guards(const ConvolutionCall& call,
                  const std::function<void(const ConvolutionCall&)>& kernel) {
  const std::array arrays = {span_of(call.input, call.images * call.positions() * call.channels),
                             span_of(call.weight, call.weight_size()),
                             span_of(call.output, call.images * call.windows() * call.outputs)};
  const std::size_t first = call.part == ConvolutionCall::of_input ? 1 : 0;
  const std::size_t second = call.part == ConvolutionCall::of_output ? 1 : 2;
  const std::span<float> result = arrays[call.part];
  // A guard changes nothing if the other factor is finite, or if the result is. Scan the smaller.
  const auto is_needless = [&](std::int64_t guard, std::span<const float> other) {
    return guard == 0 || all_are_finite<float>(other.size() < result.size() ? other : result);
  };
  if (is_needless(call.guards[0], arrays[second]) && is_needless(call.guards[1], arrays[first]))
    return;
  const auto run = [&](const float* a, const float* b, float* into) {
    ConvolutionCall other = call;
    const std::array places = {&other.input, &other.weight, &other.output};
    // The kernel only reads these two.
    *places[first] = const_cast<float*>(a);
    *places[second] = const_cast<float*>(b);
    *places[call.part] = into;
    if (into != result.data()) other.bias = nullptr;
    other.has_constant_weight = 0;
    kernel(other);
  };
  Bilinear<float>{{arrays[first], arrays[second]}, call.guards, result, run}.repair();
}

template <class T>
void SolutionGuards<T>::lu_solve(const RoutineArguments& arguments) {
  const bool is_transposed = (arguments.flags & transposed_matrix) != 0;
  const TriangularMatrix<T> lower{arguments.buffer<T>(1), false, is_transposed, true};
  const TriangularMatrix<T> upper{arguments.buffer<T>(1), true, is_transposed};
  const auto* partners = arguments.buffer<std::int64_t>(2);
  solve_again<T>(arguments, 3, [&](std::span<T> x) {
    const std::int64_t n = std::ssize(x);
    const auto exchange = [&](std::int64_t i) {
      std::swap(x[i], x[std::clamp<std::int64_t>(partners[i], 0, n - 1)]);
    };
    for (std::int64_t i = 0; i < n && !is_transposed; ++i) exchange(i);
    (is_transposed ? upper : lower).solve(x);
    (is_transposed ? lower : upper).solve(x);
    for (std::int64_t i = n - 1; i >= 0 && is_transposed; --i) exchange(i);
  });
}

template <class T>
void SolutionGuards<T>::triangular_solve(const RoutineArguments& arguments) {
  const TriangularMatrix<T> matrix{arguments.buffer<T>(1), (arguments.flags & upper_triangle) != 0,
                                   (arguments.flags & transposed_matrix) != 0};
  solve_again<T>(arguments, 2, [&](std::span<T> x) { matrix.solve(x); });
}

template struct SolutionGuards<float>;
template struct SolutionGuards<double>;

}  // namespace adjoin::kernels
