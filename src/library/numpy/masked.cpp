#include "adjoin/masked.h"

#include "adjoin/data_types.h"
#include "library/norms.h"
#include "library/numpy/common.h"
#include "library/reductions.h"

namespace adjoin {
namespace {

Array mask_for(X x, X mask) {
  if (mask.dtype() != DType::boolean) {
    reject(ErrorKind::type,
           "the mask of a reduction must be bool, not {}; compare it, as in mask != 0",
           mask.dtype());
  }
  return library::rearranged(mask, [&](ir::Builder& builder, ir::Value* value) {
    return trace::broadcast(builder, value, trace::type_of(x).dims, "the mask of a reduction");
  });
}

/// `x`, with `neutral` for what is left out. A bool adopts any type.
Array filled(X x, X mask, X neutral) { return where(mask_for(x, mask), x, neutral); }

Array selected_count(X x, X mask, const Axes& axes, KeepDims keep) {
  return library::convert(count_nonzero(mask_for(x, mask), axes, keep), {DType::i64, true});
}

Array selected_mean(X x, X mask, const Axes& axes, KeepDims keep) {
  if (trace::is_complex(x))
    return library::on_parts(x, [&](X part) { return selected_mean(part, mask, axes, keep); });
  const Array terms = filled(x, mask, false);
  const Array count = selected_count(x, mask, axes, keep);
  const Array total = sum(terms, axes, keep);
  // The sum may overflow where the mean does not.
  constexpr double unit = 0x1p48;
  return where(isfinite(total), total / count, sum(terms / unit, axes, keep) / count * unit);
}

enum class Spread : bool { variance, deviation };

Array selected_spread(X x, X mask, const Axes& axes, KeepDims keep, double correction,
                      Spread kind) {
  return fused([&] {
    const ElementType type = library::float_type(x);
    const Array wide = widened(x, type);
    const Array left = selected_count(x, mask, axes, keep) - correction;
    const Array freedom = where(left > 0, left, not_a_number);
    const Array centre = selected_mean(wide, mask, axes, keepdims);
    if (trace::is_complex(x)) {
      const Array root = norm(filled(wide - centre, mask, false), axes, keep) / sqrt(freedom);
      return kind == Spread::variance ? square(root) : root;
    }
    // Elements at the mean add nothing to the squares, and leave the mean where it is.
    const auto measure = kind == Spread::variance ? library::variance : library::deviation;
    const Array counts =
        keep == keepdims ? squeeze(freedom, library::axis_list(axes, x.ndim())) : freedom;
    return library::convert(measure(filled(wide, mask, centre), axes, keep, counts), type);
  });
}

/// The value that never wins in `max`, or in `min`.
Array loser(DType dtype, bool is_max) {
  if (dtype == DType::boolean) return !is_max;
  if (is_float(dtype)) return is_max ? -infinity : infinity;
  return is_max ? asarray(iinfo(dtype).min, dtype) : asarray(iinfo(dtype).max, dtype);
}

Array selected_extreme(X x, X mask, X initial, const Axes& axes, KeepDims keep, bool is_max) {
  library::require_order(is_max ? "max" : "min", {x, initial});
  library::require_scalar(initial,
                          is_max ? "the initial value of max" : "the initial value of min");
  return fused([&] {
    const Array best =
        library::extreme_or_identity(filled(x, mask, loser(x.dtype(), is_max)), axes, keep, is_max);
    return is_max ? maximum(best, initial) : minimum(best, initial);
  });
}

/// A weighted sum of exponentials is `total` * exp(`shift`).
struct ShiftedSum {
  Array total;
  Array shift;
  ElementType type;
};

ShiftedSum shifted_sum(X x, X weights, const Axes& axes, KeepDims keep,
                       const std::optional<Array>& mask) {
  const ElementType type = trace::promote_to_float(trace::common_type({x, weights}));
  const Leaves both = broadcast_arrays({widened(x, type), widened(weights, type)});
  const Array exponents = mask ? filled(both[0], *mask, -infinity) : both[0];
  const Array factors = mask ? filled(both[1], *mask, false) : both[1];
  // Only extreme weights move the shift, so that ordinary ones add no rounding.
  constexpr double coarse = 32;
  const double farthest = part_type(factors.dtype()) == DType::f64 ? 672 : 64;
  const Array sizes =
      clip(trunc(log(abs(stop_gradient(factors))) / coarse) * coarse, -farthest, farthest);
  const Array largest =
      library::largest_or_lowest(where(factors == 0, -infinity, real(exponents) + sizes), axes);
  const Array shift = where(isfinite(largest), largest, 0);
  const Array powers = exp(exponents - shift);
  // A weight of zero still has a slope, unless it hides what is not finite.
  const Array total =
      sum(factors * where((factors == 0) & !isfinite(powers), 0, powers), axes, keep);
  return {total, reshape(shift, total.shape()), type};
}

Array numbers_of(X x, const std::optional<Array>& mask) {
  return mask ? mask_for(x, *mask) & !isnan(x) : !isnan(x);
}

Array extreme_number(X x, const Axes& axes, KeepDims keep, bool is_max) {
  library::require_order(is_max ? "nanmax" : "nanmin", {x});
  const auto extreme = is_max ? adjoin::max : adjoin::min;
  if (!is_float(x.dtype())) return extreme(x, axes, keep);
  return fused([&] {
    const Array best = extreme(where(isnan(x), loser(x.dtype(), is_max), x), axes, keep);
    return where(all(isnan(x), axes, keep), not_a_number, best);
  });
}

Array extreme_number_position(X x, std::optional<int> axis, KeepDims keep, bool is_max) {
  return fused([&] {
    const Array best =
        extreme_number(stop_gradient(x), axis ? Axes(*axis) : Axes(), keepdims, is_max);
    return library::validated(
        argmax(x == best, axis, keep), !any(isnan(best)),
        "a slice of only NaN has no position of an extreme; replace them with aj::nan_to_num");
  });
}

}  // namespace

Array masked::sum(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  return fused([&] { return adjoin::sum(filled(x, mask, false), axes, keep); });
}

Array masked::prod(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  return fused([&] { return adjoin::prod(filled(x, mask, true), axes, keep); });
}

Array masked::mean(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  const ElementType type = library::float_type(x);
  return fused(
      [&] { return library::convert(selected_mean(widened(x, type), mask, axes, keep), type); });
}

Array masked::var(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep,
                  double correction) {
  return selected_spread(x, mask, axes, keep, correction, Spread::variance);
}

Array masked::std(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep,
                  double correction) {
  return selected_spread(x, mask, axes, keep, correction, Spread::deviation);
}

Array masked::max(const Operand& x, const Operand& mask, const Operand& initial, const Axes& axes,
                  KeepDims keep) {
  return selected_extreme(x, mask, initial, axes, keep, true);
}

Array masked::min(const Operand& x, const Operand& mask, const Operand& initial, const Axes& axes,
                  KeepDims keep) {
  return selected_extreme(x, mask, initial, axes, keep, false);
}

Array masked::any(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  return fused([&] { return adjoin::any(filled(x, mask, false), axes, keep); });
}

Array masked::all(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  return fused([&] { return adjoin::all(filled(x, mask, true), axes, keep); });
}

Array masked::logsumexp(const Operand& x, const Operand& mask, const Axes& axes, KeepDims keep) {
  return fused([&] {
    const Array terms = library::convert(x, library::float_type(x));
    return adjoin::logsumexp(filled(terms, mask, -infinity), axes, keep);
  });
}

Array weighted_logsumexp(const Operand& x, const Operand& weights, const Axes& axes, KeepDims keep,
                         const std::optional<Array>& mask) {
  return fused([&] {
    const auto [total, shift, type] = shifted_sum(x, weights, axes, keep, mask);
    return library::convert(log(total) + shift, type);
  });
}

std::pair<Array, Array> signed_logsumexp(const Operand& x, const Operand& weights, const Axes& axes,
                                         KeepDims keep, const std::optional<Array>& mask) {
  return library::fused_pair([&] {
    const auto [total, shift, type] = shifted_sum(x, weights, axes, keep, mask);
    return std::pair(library::convert(log(abs(total)) + shift, {part_type(type.dtype), type.weak}),
                     library::convert(sign(total), type));
  });
}

Array nansum(const Operand& x, const Axes& axes, KeepDims keep, const std::optional<Array>& mask) {
  return fused([&] { return masked::sum(x, numbers_of(x, mask), axes, keep); });
}

Array nanprod(const Operand& x, const Axes& axes, KeepDims keep, const std::optional<Array>& mask) {
  return fused([&] { return masked::prod(x, numbers_of(x, mask), axes, keep); });
}

Array nanmean(const Operand& x, const Axes& axes, KeepDims keep, const std::optional<Array>& mask) {
  return fused([&] { return masked::mean(x, numbers_of(x, mask), axes, keep); });
}

Array nanvar(const Operand& x, const Axes& axes, KeepDims keep, double correction,
             const std::optional<Array>& mask) {
  return fused([&] { return masked::var(x, numbers_of(x, mask), axes, keep, correction); });
}

Array nanstd(const Operand& x, const Axes& axes, KeepDims keep, double correction,
             const std::optional<Array>& mask) {
  return fused([&] { return masked::std(x, numbers_of(x, mask), axes, keep, correction); });
}

Array nanmax(const Operand& x, const Axes& axes, KeepDims keep) {
  return extreme_number(x, axes, keep, true);
}

Array nanmin(const Operand& x, const Axes& axes, KeepDims keep) {
  return extreme_number(x, axes, keep, false);
}

Array nanargmax(const Operand& x, std::optional<int> axis, KeepDims keep) {
  return extreme_number_position(x, axis, keep, true);
}

Array nanargmin(const Operand& x, std::optional<int> axis, KeepDims keep) {
  return extreme_number_position(x, axis, keep, false);
}

Array nancumsum(const Operand& x, std::optional<int> axis) {
  return fused([&] { return cumsum(where(isnan(x), false, x), axis); });
}

Array nancumprod(const Operand& x, std::optional<int> axis) {
  return fused([&] { return cumprod(where(isnan(x), true, x), axis); });
}

}  // namespace adjoin
