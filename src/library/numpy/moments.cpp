// Weighted means and covariances.
#include <algorithm>

#include "adjoin/masked.h"
#include "adjoin/products.h"
#include "adjoin/summaries.h"
#include "library/numpy/common.h"
#include "library/reductions.h"

namespace adjoin {
namespace {

/// The weights of `average`, with an axis for each of those of `x`.
Array aligned_weights(X x, const Axes& axes, Array weights) {
  std::vector<int> order = library::axis_list(weights.ndim() == x.ndim() ? Axes() : axes, x.ndim());
  if (weights.ndim() != std::ssize(order)) {
    reject(ErrorKind::shape,
           "average cannot weigh {} with {}; give weights of that shape, or name the axes that "
           "they run along",
           trace::type_of(x), trace::type_of(weights));
  }
  for (int k = 0; k < weights.ndim(); ++k)
    weights = with_size(weights, k, x.shape(order[k]), "the weights of average");
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::count(order, axis) > 0) continue;
    order.push_back(axis);
    weights = expand_dims(weights, -1);
  }
  std::vector<int> inverse(order.size());
  for (int k = 0; k < x.ndim(); ++k) inverse[order[k]] = k;
  return permute_dims(weights, inverse);
}

ElementType average_type(X x, const std::optional<Array>& weights) {
  return trace::promote_to_float(trace::common_type({x, weights.value_or(x)}));
}

Array variables_in_rows(std::string_view name, X x, const std::optional<Array>& y,
                        Variables variables) {
  Leaves parts = {x};
  if (y) parts.push_back(*y);
  for (Array& part : parts) {
    if (part.ndim() > 2) library::require_rank(part, 2, name);
    part = part.ndim() == 2 && variables == Variables::in_columns
               ? transpose(part)
               : library::with_leading_axes(part, 2);
    part = with_size(part, 1, parts[0].shape(1), fmt::format("the observations of {}", name));
  }
  return concat(parts);
}

Array observation_weights(const std::optional<Array>& given, X rows, std::string_view what) {
  const DType dtype = part_type(rows.dtype());
  if (!given) return ones(rows.shape(1), dtype);
  library::require_rank(*given, 1, what);
  library::require_order(what, {*given});
  return library::validated(astype(with_size(*given, 0, rows.shape(1), what), dtype),
                            !any(*given < 0),
                            fmt::format("{} cannot be negative; clip them at 0", what));
}

/// The covariance of variables i and j is scaled(i, j) * units(i) * units(j).
struct Covariances {
  Array scaled;
  Array units;
};

Covariances covariances_of(X rows, const CovOptions& options) {
  Array counts = observation_weights(options.fweights, rows, "the fweights of cov");
  if (options.fweights) {
    counts =
        library::validated(counts, all(counts == round(counts)),
                           "the fweights of cov must be whole numbers; pass others as aweights");
  }
  const Array trust = observation_weights(options.aweights, rows, "the aweights of cov");
  const Array weights = counts * trust;
  const Array total = sum(weights);
  const Array freedom = total - (options.correction * sum(weights * (trust / total)));
  const Array units = library::leading_power(
      library::largest_or_lowest(maximum(abs(real(rows)), abs(imag(rows))), 1));
  const Array scaled = rows / units;
  const Array centred = scaled - (sum(scaled * weights, 1, keepdims) / total);
  const Array plain_freedom = total - options.correction;
  return {matmul(centred * weights, transpose(conj(centred))) /
              relu(options.aweights ? freedom : plain_freedom),
          units};
}

Array scalar_if_single(X matrix) { return are_same(matrix.shape(0), 1) ? matrix(0, 0) : matrix; }

}  // namespace

Array average(const Operand& x, const Axes& axes, const std::optional<Array>& weights,
              KeepDims keep) {
  if (!weights) return masked::mean(x, true, axes, keep);
  return fused([&] {
    const ElementType type = average_type(x, weights);
    const Array given = widened(aligned_weights(x, axes, *weights), type);
    const Array modest =
        given / library::leading_power(library::largest_or_lowest(abs(given), axes));
    // Their magnitudes add up to less than 1, so that the weighted sum stays in range.
    const Array shares = modest / (2 * library::leading_power(sum(abs(modest), axes, keepdims)));
    return library::convert(sum(widened(x, type) * shares, axes, keep) / sum(shares, axes, keep),
                            type);
  });
}

Array total_weight(const Operand& x, const Axes& axes, const std::optional<Array>& weights,
                   KeepDims keep) {
  return fused([&] {
    const Array each = weights ? aligned_weights(x, axes, *weights) : Array(1);
    return sum(broadcast_to(library::convert(each, average_type(x, weights)), x.shape()), axes,
               keep);
  });
}

Array cov(const Operand& x, const std::optional<Array>& y, const CovOptions& options) {
  return fused([&] {
    const Array rows = variables_in_rows("cov", x, y, options.variables);
    const ElementType type = library::inexact_type({rows});
    const auto [scaled, units] = covariances_of(widened(rows, type), options);
    // One unit may be huge and the other tiny, so the product of their roots is applied twice.
    const Array root = library::leading_power(sqrt(units) * transpose(sqrt(units)));
    const Array rest = (units / root) * (transpose(units) / root);
    return scalar_if_single(library::convert(scaled * rest * root * root, type));
  });
}

Array corrcoef(const Operand& x, const std::optional<Array>& y, Variables variables) {
  return fused([&] {
    const Array rows = variables_in_rows("corrcoef", x, y, variables);
    const ElementType type = library::inexact_type({rows});
    const Array scaled = covariances_of(widened(rows, type), {}).scaled;
    const Array spreads = sqrt(real(diagonal(scaled)));
    const Array ratios = scaled / expand_dims(spreads, 1) / spreads;
    // Only rounding takes a ratio beyond 1, so clipping must leave its derivatives alone.
    const auto bounded = [](X part) { return library::with_value(part, clip(part, -1, 1)); };
    return scalar_if_single(library::convert(
        trace::is_complex(ratios) ? library::on_parts(ratios, bounded) : bounded(ratios), type));
  });
}

}  // namespace adjoin
