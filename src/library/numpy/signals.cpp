// Differences and convolutions of samples.
#include <numbers>

#include "adjoin/numerical.h"
#include "adjoin/samples.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

/// The steps between the samples along an axis: one scalar, or a vector.
Array steps_between(X spacing, const Size& count, ElementType type) {
  const ElementType real_type = {part_type(type.dtype), type.weak};
  if (spacing.ndim() == 0) return widened(spacing, real_type);
  library::require_rank(spacing, 1, "the coordinates of gradient");
  // Coordinates may be large and close together, so they are subtracted before they are narrowed.
  const Array places = is_inexact(spacing.dtype()) ? spacing : astype(spacing, DType::i64);
  return widened(diff(with_size(places, 0, count, "the coordinates of gradient")), real_type);
}

/// The slope along the last axis.
Array slope_of_samples(X f, X steps, int edge_order) {
  const Size inner = checked(f.shape(-1) - 2, f.shape(-1) > edge_order,
                             fmt::format("gradient with edge_order {} needs {} or more samples "
                                         "along each axis; name only the longer axes",
                                         edge_order, edge_order + 1));
  // Differences of halves cannot overflow.
  const Array halves = f / 2;
  const auto samples = [&](const Size& first, const Size& count) {
    return halves(ellipsis, window(first, count));
  };
  const auto step = [&](const Size& first, const Size& count) {
    return steps.ndim() == 0 ? steps : steps(window(first, count));
  };
  const auto half_slope = [&](const Size& first, const Size& count) {
    return (samples(first + 1, count) - samples(first, count)) / step(first, count);
  };
  const auto end = [&](const Size& outer, const Size& next) {
    const Array slope = half_slope(outer, 1);
    if (edge_order == 1) return 2 * slope;
    const Array share = step(outer, 1) / (step(outer, 1) + step(next, 1));
    return 2 * (slope + ((slope - half_slope(next, 1)) * share));
  };
  const auto middle = [&] {
    if (steps.ndim() == 0) return (samples(2, inner) - samples(0, inner)) / steps;
    const Array span = step(0, inner) + step(1, inner);
    return 2 * ((half_slope(0, inner) * (step(1, inner) / span)) +
                (half_slope(1, inner) * (step(0, inner) / span)));
  };
  return with_size(concat({end(0, 1), middle(), end(inner, inner - 1)}, -1), -1, f.shape(-1),
                   "gradient");
}

/// `count` elements of the full convolution, from `first` on. `reversed` is the second vector,
/// flipped. Each sums only the terms that exist, since a padding zero times inf would be NaN.
Array partial_overlaps(X a, X reversed, const Size& first, const Size& count) {
  return tabulate(count, [&](X i) {
    const Array start = i + (first + 1 - reversed.size());
    const Array skipped = maximum(-start, 0);
    const Size length = minimum(reversed.size(), a.size() - start) - skipped;
    return sum(a(window(start + skipped, length)) * reversed(window(skipped, length)));
  });
}

/// The same where the sizes are constant, and `a` is the longer. The complete overlaps then have
/// loops of one length, which run in lanes.
Array all_overlaps(X a, X reversed, std::int64_t first, std::int64_t count) {
  const std::int64_t taps = reversed.size().value();
  const std::int64_t before = taps - 1 - first;
  const std::int64_t complete = a.size().value() - taps + 1;
  Array middle = tabulate(complete, [&](X i) { return sum(a(window(i, taps)) * reversed); });
  if (complete == count) return middle;
  return concat({partial_overlaps(a, reversed, first, before), middle,
                 partial_overlaps(a, reversed, a.size(), count - before - complete)});
}

enum class Sliding : bool { convolution, correlation };

Array sliding_products(X a, X v, Overlap mode, Sliding kind) {
  const std::string_view name = kind == Sliding::convolution ? "convolve" : "correlate";
  return fused([&] {
    const ElementType type = trace::common_type({a, v});
    Array x = widened(library::with_leading_axes(a, 1), type);
    Array y = widened(library::with_leading_axes(v, 1), type);
    for (X vector : {x, y}) library::require_rank(vector, 1, name);
    if (kind == Sliding::correlation) y = conj(flip(y));
    const Size shorter =
        checked(minimum(x.size(), y.size()), (x.size() > 0) & (y.size() > 0),
                fmt::format("{} was given an empty vector; give each one or more elements", name));
    const Size longer = library::larger(x.size(), y.size());
    Size first = 0;
    Size count = longer + shorter - 1;
    if (mode == Overlap::valid) {
      first = shorter - 1;
      count = longer - shorter + 1;
    } else if (mode == Overlap::same) {
      // NumPy centres a correlation the other way if the second vector is the longer.
      first =
          (kind == Sliding::correlation ? Size(shorter - (x.size() >= y.size())) : shorter - 1) / 2;
      count = longer;
    }
    if (!shorter.is_constant() || !longer.is_constant())
      return library::convert(partial_overlaps(x, flip(y), first, count), type);
    if (x.size().value() < y.size().value()) std::swap(x, y);
    return library::convert(all_overlaps(x, flip(y), first.value(), count.value()), type);
  });
}

}  // namespace

std::vector<Array> gradient(const Operand& f, const Axes& axes, const GradientOptions& options) {
  const std::vector<int> list = library::axis_list(axes, f.ndim());
  Leaves spacings = options.spacings.empty() ? Leaves{1} : options.spacings;
  if (spacings.size() == 1 && spacings[0].ndim() == 0)
    spacings.resize(list.size(), Array(spacings[0]));
  if (spacings.size() != list.size()) {
    reject(ErrorKind::shape,
           "gradient has {} spacings for {} axes; give one for each, or one scalar",
           spacings.size(), list.size());
  }
  if (options.edge_order != 1 && options.edge_order != 2) {
    reject(ErrorKind::value, "gradient cannot have the edge_order {}; give 1 or 2",
           options.edge_order);
  }
  return fused_all([&] {
    const ElementType type = library::inexact_type({f});
    Leaves slopes;
    for (std::size_t k = 0; k < list.size(); ++k) {
      const Array steps = steps_between(spacings[k], f.shape(list[k]), type);
      const Array slope =
          slope_of_samples(moveaxis(widened(f, type), list[k], -1), steps, options.edge_order);
      slopes.push_back(library::convert(moveaxis(slope, -1, list[k]), type));
    }
    return slopes;
  });
}

Array ediff1d(const Operand& x, const std::optional<Array>& to_end,
              const std::optional<Array>& to_begin) {
  return fused([&] {
    Leaves parts;
    if (to_begin) parts.push_back(ravel(library::stored_as(*to_begin, x, "ediff1d")));
    parts.push_back(diff(ravel(x)));
    if (to_end) parts.push_back(ravel(library::stored_as(*to_end, x, "ediff1d")));
    return concat(parts);
  });
}

Array unwrap(const Operand& x, int axis, const UnwrapOptions& options) {
  const Array given = options.period.value_or(2 * std::numbers::pi);
  library::require_order("unwrap", {x, given});
  library::require_scalar(given, "unwrap");
  return fused([&] {
    const ElementType type = trace::common_type({x, given});
    const bool is_whole = !is_float(type.dtype);
    const ElementType working = is_whole ? ElementType{DType::i64} : type;
    const Array phases = widened(x, working);
    const Array period = widened(given, working);
    const Array half = is_whole ? floor_divide(period, 2) : period / 2;
    const Array jumps = diff(stop_gradient(phases), 1, axis);
    const Array wrapped = ((jumps + half) % period) - half;
    // A jump of exactly half the period keeps its direction.
    const Array is_tie = (wrapped == -half) & (jumps > 0) & (2 * half == period);
    const Array changes = where(abs(jumps) < options.discont.value_or(period / 2), 0,
                                where(is_tie, half, wrapped) - jumps);
    const Array totals = cumulative_sum(changes, axis, include_initial);
    return library::convert(phases + along(totals, axis, window(0, x.shape(axis))), type);
  });
}

Array convolve(const Operand& a, const Operand& v, Overlap mode) {
  return sliding_products(a, v, mode, Sliding::convolution);
}

Array correlate(const Operand& a, const Operand& v, Overlap mode) {
  return sliding_products(a, v, mode, Sliding::correlation);
}

}  // namespace adjoin
