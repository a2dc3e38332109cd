// Order statistics.
#include "adjoin/sets.h"
#include "adjoin/summaries.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

enum class Nans : bool { spread, left_out };

bool interpolates(QuantileMethod method) {
  return method == QuantileMethod::linear || method == QuantileMethod::midpoint;
}

/// From `low` at 0 to `high` at 1. Both ends are exact, even if the other is infinite.
Array part_way(X low, X high, X fraction) {
  const Array scale = where(isinf(high - low), 0.5, 1.0);
  const Array start = low * scale;
  const Array end = high * scale;
  const Array rise = end - start;
  const Array finite =
      where(fraction < 0.5, start + (fraction * rise), end - ((1 - fraction) * rise)) / scale;
  const Array limit = where(fraction == 0, low, where(fraction == 1, high, low + high));
  return where(isfinite(low) & isfinite(high), finite, limit);
}

/// The quantiles of the first `count` elements of a sorted vector.
Array quantiles_of_sorted(X sorted, X count, X q, QuantileMethod method) {
  const Array last = maximum(count - 1, 0);
  const Array position = q * last;
  const auto element = [&](X at) { return sorted.at(astype(at, DType::i64)).get(false); };
  if (method == QuantileMethod::lower) return element(floor(position));
  if (method == QuantileMethod::higher) return element(ceil(position));
  if (method == QuantileMethod::nearest) return element(round(position));
  // The last element ends an interval, so that the slope in q is right there too.
  const Array low = minimum(astype(position, DType::i64), maximum(last - 1, 0));
  Array fraction = position - low;
  if (method == QuantileMethod::midpoint) fraction = (floor(fraction) + ceil(fraction)) / 2;
  return part_way(element(low), element(minimum(low + 1, last)),
                  library::convert(fraction, trace::element_type(sorted)));
}

Array quantiles(std::string_view name, X x, X q, double whole, const Axes& axes, KeepDims keep,
                QuantileMethod method, Nans nans) {
  library::require_order(name, {x, q});
  return fused([&] {
    const ElementType type = interpolates(method) ? library::float_type(x) : trace::element_type(x);
    Array valid = library::validated(
        astype(q, DType::f64) / whole, all((q >= 0) & (astype(q, DType::f64) <= whole)),
        fmt::format("{} needs a q from 0 to {}; clip it", name, whole));
    if (!is_float(type.dtype)) {
      valid = library::validated(
          valid, library::reduced_count(x, axes) > 0,
          fmt::format("{} of no integers has no value; convert them to floats, which give NaN",
                      name));
    }
    const auto of_vector = [&](X vector) {
      const Array sorted = sort(vector);
      const Array count =
          nans == Nans::left_out ? count_nonzero(!isnan(vector)) : Array(vector.size());
      Array result = quantiles_of_sorted(sorted, count, valid, method);
      if (!is_float(type.dtype)) return result;
      if (nans == Nans::left_out) return where(count == 0, not_a_number, result);
      return result * where(isnan(sorted.at(-1).get(not_a_number)), not_a_number, 1);
    };
    return library::convert(library::reduce_vectors(widened(x, type), axes, keep, of_vector), type);
  });
}

/// `ordered`, made to depend on a check that each of `kth` is a position along the axis.
Array with_valid_kth(std::string_view name, X ordered, X kth, int axis) {
  const Array positions = library::as_positions(kth, fmt::format("the kth of {}", name));
  const Size size = ordered.shape(axis);
  const Array holds = all((positions >= 0 - size) & (positions < size)) | (ordered.size() == 0);
  const Size first =
      checked(0, holds, fmt::format("{} has a kth beyond the end of the axis; clamp it", name));
  return along(ordered, axis, window(first, size));
}

}  // namespace

Array quantile(const Operand& x, const Operand& q, const Axes& axes, KeepDims keep,
               QuantileMethod method) {
  return quantiles("quantile", x, q, 1, axes, keep, method, Nans::spread);
}

Array percentile(const Operand& x, const Operand& q, const Axes& axes, KeepDims keep,
                 QuantileMethod method) {
  return quantiles("percentile", x, q, 100, axes, keep, method, Nans::spread);
}

Array nanquantile(const Operand& x, const Operand& q, const Axes& axes, KeepDims keep,
                  QuantileMethod method) {
  return quantiles("nanquantile", x, q, 1, axes, keep, method, Nans::left_out);
}

Array nanpercentile(const Operand& x, const Operand& q, const Axes& axes, KeepDims keep,
                    QuantileMethod method) {
  return quantiles("nanpercentile", x, q, 100, axes, keep, method, Nans::left_out);
}

Array nanmedian(const Operand& x, const Axes& axes, KeepDims keep) {
  return quantiles("nanmedian", x, 0.5, 1, axes, keep, QuantileMethod::linear, Nans::left_out);
}

std::pair<Array, Array> minmax(const Operand& x, const Axes& axes, KeepDims keep) {
  return library::fused_pair([&] { return std::pair(min(x, axes, keep), max(x, axes, keep)); });
}

Array ptp(const Operand& x, const Axes& axes, KeepDims keep) {
  return fused([&] { return max(x, axes, keep) - min(x, axes, keep); });
}

Array partition(const Operand& x, const Operand& kth, int axis) {
  return fused([&] { return with_valid_kth("partition", sort(x, axis), kth, axis); });
}

Array argpartition(const Operand& x, const Operand& kth, int axis) {
  return fused([&] { return with_valid_kth("argpartition", argsort(x, axis), kth, axis); });
}

}  // namespace adjoin
