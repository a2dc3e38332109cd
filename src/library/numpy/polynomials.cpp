#include "adjoin/polynomials.h"

#include "adjoin/complex.h"
#include "adjoin/data_types.h"
#include "adjoin/editing.h"
#include "adjoin/linalg.h"
#include "adjoin/samples.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

Array coefficients_of(X p, std::string_view function) {
  const Array vector = library::with_leading_axes(p, 1);
  library::require_rank(vector, 1, function);
  return vector;
}

/// The same polynomial with `size` coefficients, which is at least as many as it has.
Array lengthened(X p, const Size& size) {
  return with_size(pad(p, {{size - p.size(), 0}}), 0, size, "a polynomial");
}

Array never_empty(X p) { return lengthened(p, maximum(p.size(), 1)); }

std::pair<Array, Array> equally_long(X a, X b, std::string_view function) {
  const Array first = coefficients_of(a, function);
  const Array second = coefficients_of(b, function);
  const Size size = library::larger(first.size(), second.size());
  return {lengthened(first, size), lengthened(second, size)};
}

void require_natural(int number, std::string_view what) {
  if (number < 0) reject(ErrorKind::value, "{} cannot be {}; give 0 or more", what, number);
}

/// The least-squares problem of a fit. Its columns have length 1, which improves its condition.
struct FitProblem {
  FitProblem(X x, X y, int degree, const PolyfitOptions& options)
      : type(library::inexact_type({x, y})) {
    require_natural(degree, "the degree of polyfit");
    library::require_rank(x, 1, "polyfit");
    if (y.ndim() != 1) library::require_rank(y, 2, "polyfit");
    matrix = vander(widened(x, type), Size(degree) + 1);
    targets = widened(with_size(y, 0, x.size(), "the y of polyfit"), type);
    if (y.ndim() == 1) targets = expand_dims(targets, 1);
    if (options.weights) {
      library::require_rank(*options.weights, 1, "polyfit");
      const Array weights = expand_dims(
          widened(with_size(*options.weights, 0, x.size(), "the weights of polyfit"), type), 1);
      matrix *= weights;
      targets *= weights;
    }
    const Array lengths = norm(matrix, 0);
    scales = library::validated(where(lengths == 0, 1, lengths), x.size() > 0,
                                "polyfit has no points; give it one or more");
    matrix /= scales;
    rcond = options.rcond.value_or(Array(x.size()) * finfo(matrix.dtype()).eps);
  }

  ElementType type;
  Array matrix;
  Array targets;
  Array scales;
  Array rcond;
};

}  // namespace

Array polyadd(const Operand& a, const Operand& b) {
  return fused([&] {
    const auto [first, second] = equally_long(a, b, "polyadd");
    return first + second;
  });
}

Array polysub(const Operand& a, const Operand& b) {
  return fused([&] {
    const auto [first, second] = equally_long(a, b, "polysub");
    return first - second;
  });
}

Array polymul(const Operand& a, const Operand& b) {
  return fused([&] {
    return convolve(never_empty(coefficients_of(a, "polymul")),
                    never_empty(coefficients_of(b, "polymul")));
  });
}

std::pair<Array, Array> polydiv(const Operand& a, const Operand& b) {
  return library::fused_pair([&] {
    const ElementType type = library::inexact_type({a, b});
    const Array dividend = widened(coefficients_of(a, "polydiv"), type);
    const Array divisor = widened(coefficients_of(b, "polydiv"), type);
    const Size degree = checked(divisor.size() - 1, divisor.size() > 0,
                                "polydiv has an empty divisor; give it one or more coefficients");
    const Size steps = maximum(dividend.size() - degree, 0);
    // Each coefficient of the quotient takes the place of the one that it cancels.
    const auto cancel = [&](X k, X both) {
      const Array factor = both(k) / divisor(0);
      return both.at(window(k + 1, degree))
          .subtract(factor * divisor(window(1, degree)))
          .at(k)
          .set(factor);
    };
    const Array both = library::convert(
        are_same(steps, 0) ? dividend : fori_loop(0, steps, cancel, dividend), type);
    return std::pair(never_empty(both(window(0, steps))),
                     never_empty(both(window(steps, both.size() - steps))));
  });
}

Array polyder(const Operand& p, int order) {
  require_natural(order, "the order of polyder");
  return fused([&] {
    // A narrow integer type might not hold the products.
    Array result = library::convert(coefficients_of(p, "polyder"), library::total_type(p));
    for (int k = 0; k < order && !are_same(result.size(), 0); ++k) {
      const Size degree = maximum(result.size() - 1, 0);
      result = result(window(0, degree)) * (degree - iota(degree));
    }
    return result;
  });
}

Array polyint(const Operand& p, int order, const Operand& constants) {
  require_natural(order, "the order of polyint");
  return fused([&] {
    const Array given = coefficients_of(constants, "polyint");
    const bool is_shared = are_same(given.size(), 1);
    const Size first =
        checked(0, (given.size() >= order) | is_shared,
                "polyint has too few constants; give one for each order, or one for all");
    Array result =
        library::convert(coefficients_of(p, "polyint"), library::inexact_type({p, constants}));
    for (int k = 0; k < order; ++k) {
      const Size size = result.size();
      result =
          concat({result / (size - iota(size)), given(window(first + (is_shared ? 0 : k), 1))});
    }
    return result;
  });
}

Array poly(const Operand& roots) {
  return fused([&] {
    if (roots.ndim() == 2) {
      const Array characteristic = poly(linalg::eigvals(roots));
      return is_complex(roots.dtype()) ? characteristic : real(characteristic);
    }
    const ElementType type = library::inexact_type({roots});
    const Array all_roots = widened(coefficients_of(roots, "poly"), type);
    const Size size = all_roots.size() + 1;
    const auto multiply = [&](X k, X p) {
      return tabulate(size, [&](X i) {
        return where((i > 0) & (i <= k + 1), p(i) - (all_roots(k) * p(i - 1)), p(i));
      });
    };
    const Array one = astype(iota(size) == 0, all_roots.dtype());
    return library::convert(fori_loop(0, all_roots.size(), multiply, one), type);
  });
}

Array roots(const Operand& p, LeadingZeros zeros) {
  const Array given = coefficients_of(p, "roots");
  const Array kept = zeros == LeadingZeros::strip ? trim_zeros(given, Ends::front) : given;
  return fused([&] {
    const Array c = widened(never_empty(kept), library::inexact_type({kept}));
    const auto companion = [&](X i, X j) {
      return where(i == 0, -c(j + 1) / c(0), where(i == j + 1, 1, 0));
    };
    return linalg::eigvals(tabulate(c.size() - 1, c.size() - 1, companion));
  });
}

Array vander(const Operand& x, const std::optional<Size>& columns, Powers powers) {
  library::require_rank(x, 1, "vander");
  return fused([&] {
    const Array rising =
        cumulative_prod(where(iota(columns.value_or(x.size())) == 0, true, expand_dims(x, 1)), 1);
    return powers == Powers::increasing ? rising : flip(rising, 1);
  });
}

Polyfit polyfit(const Operand& x, const Operand& y, int degree, const PolyfitOptions& options) {
  const Leaves parts = fused_all([&] {
    const FitProblem problem(x, y, degree, options);
    const linalg::Lstsq fit = linalg::lstsq(problem.matrix, problem.targets, problem.rcond);
    const Array columns =
        library::convert(fit.solution / expand_dims(problem.scales, 1), problem.type);
    return Leaves{y.ndim() == 1 ? squeeze(columns, 1) : columns, fit.residuals, fit.rank,
                  fit.singular_values, problem.rcond};
  });
  return {parts[0], parts[1], parts[2], parts[3], parts[4]};
}

Array polyfit_covariance(const Operand& x, const Operand& y, int degree,
                         const PolyfitOptions& options, FitErrors errors) {
  return fused([&] {
    const FitProblem problem(x, y, degree, options);
    // Inverting the normal equations would square the condition number.
    const Array inverse = linalg::pinv(problem.matrix, 0.0) / expand_dims(problem.scales, 1);
    const Array unscaled = matmul(inverse, transpose(conj(inverse)));
    Array variances = ones(problem.targets.shape(1), unscaled.dtype());
    if (errors == FitErrors::estimated) {
      const Size spare = x.size() - degree - 1;
      variances = linalg::lstsq(problem.matrix, problem.targets, problem.rcond).residuals /
                  checked(spare, spare > 0,
                          "polyfit cannot estimate errors without more points than coefficients; "
                          "lower the degree");
    }
    const Array all_columns = library::convert(expand_dims(unscaled, 2) * variances, problem.type);
    return y.ndim() == 1 ? squeeze(all_columns, 2) : all_columns;
  });
}

}  // namespace adjoin
