// The functions of manipulation.h that join, split and repeat, in terms of the basic ones.
#include <numeric>

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/indexing.h"
#include "adjoin/manipulation.h"
#include "adjoin/sorting.h"
#include "adjoin/statistics.h"
#include "library/compose.h"
#include "library/padding.h"

namespace adjoin {
namespace {

using library::along;
using library::fused;
using library::iota;
using library::Leaves;
using library::reject;
using library::sizes_of;
using library::Trace;

Leaves with_rank_at_least(Leaves arrays, int rank) {
  for (Array& x : arrays) {
    while (x.ndim() < rank) x = expand_dims(x);
  }
  return arrays;
}

Array roll_axis(const Array& x, const Array& shift, int axis) {
  const Size count = x.shape(axis);
  // A negative position counts from the end.
  return take(x, iota(count) - (astype(shift, DType::i64) % maximum(count, 1)), axis);
}

constexpr std::string_view negative_count = "repeat was given a negative count; clamp it at 0";

constexpr std::string_view too_long = "the result would be too long for any memory; ask for fewer";

/// For each place in the result of `repeat`, the element that goes there.
Array repeated_positions(const Array& counts) {
  const Array ends = cumulative_sum(astype(counts, DType::i64), 0, include_initial);
  const Array last = library::checked(ends(-1), all(counts >= 0), negative_count);
  const Size total = library::checked(last, all(ends >= 0), too_long);
  return fused([&] { return searchsorted(ends, iota(total), Side::right) - 1; });
}

Array pad_axis(const Array& x, int axis, const std::pair<Size, Size>& width,
               const PadOptions& options) {
  const Array holds = minimum(width.first, width.second) >= 0;
  const Size before =
      library::checked(width.first, holds, "pad has a negative width; slice instead");
  const Array is_short = maximum(width.first, width.second) < (std::int64_t{1} << 61);
  const Size after = library::checked(width.second, is_short, too_long);
  if (library::are_same(before, 0) && library::are_same(after, 0)) return x;
  const Size count = x.shape(axis);
  if (options.mode != PadMode::constant) {
    const Size padded =
        library::checked(count + before + after, (count > 0) | (before + after == 0),
                         "pad has no elements to repeat along an empty axis; pad with a constant");
    return take(x, library::folded(iota(padded) - before, count, options.mode), axis);
  }
  const auto margin = [&](const Size& size) {
    std::vector<Size> shape = sizes_of(x);
    shape[axis] = size;
    return broadcast_to(library::convert(options.value, trace::element_type(x)), shape);
  };
  return concat({margin(before), x, margin(after)}, axis);
}

}  // namespace

Array library::folded(const Array& position, const Size& count, PadMode mode) {
  if (mode == PadMode::edge) return clip(position, 0, count - 1);
  if (mode == PadMode::wrap) return position % maximum(count, 1);
  const Array period = maximum(mode == PadMode::reflect ? (2 * count) - 2 : 2 * count, 1);
  const Array phase = position % period;
  return minimum(phase, period - phase - (mode == PadMode::reflect ? 0 : 1));
}

Array ravel(const Operand& x) { return reshape(x, {x.size()}); }

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays, Location where) {
  detail::note(where);
  return Trace::apply([&](Trace& trace) {
    ir::Values values = trace.parts(arrays);
    ir::Dims dims;
    for (const ir::Value* x : values) {
      dims = trace::broadcast_dims(dims, x->type.dims, "broadcast_arrays");
    }
    for (ir::Value*& x : values) x = trace::broadcast(trace.builder(), x, dims, "broadcast_arrays");
    return trace.wrap(values, arrays);
  });
}

Array swapaxes(const Operand& x, int first, int second) {
  std::vector<int> axes(x.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  const std::size_t from = trace::resolve_axis(first, axes.size());
  const std::size_t to = trace::resolve_axis(second, axes.size());
  std::swap(axes[from], axes[to]);
  return permute_dims(x, axes);
}

Array hstack(const std::vector<Array>& arrays, Location where) {
  detail::note(where);
  const Leaves parts = with_rank_at_least(arrays, 1);
  return concat(parts, parts.empty() || parts.front().ndim() == 1 ? 0 : 1);
}

Array vstack(const std::vector<Array>& arrays, Location where) {
  detail::note(where);
  return concat(with_rank_at_least(arrays, 2));
}

std::vector<Array> unstack(const Operand& x, int axis) {
  Leaves parts(x.shape(axis).value());
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = along(x, axis, k);
  return parts;
}

std::vector<Array> split(const Operand& x, std::int64_t sections, int axis) {
  if (sections <= 0) {
    reject(ErrorKind::value, "split cannot make {} parts; ask for one or more", sections);
  }
  const Size count = x.shape(axis);
  const Size length = library::checked(
      count / sections, Array(count) % sections == 0,
      "split cannot divide the axis into equal parts; give the positions of the cuts instead");
  Leaves parts;
  for (std::int64_t k = 0; k < sections; ++k) {
    parts.push_back(along(x, axis, window(length * k, length)));
  }
  return parts;
}

std::vector<Array> split(const Operand& x, const std::vector<std::int64_t>& cuts, int axis) {
  Leaves parts;
  Bound start;
  for (const std::int64_t cut : cuts) {
    parts.push_back(along(x, axis, slice(start, cut)));
    start = cut;
  }
  parts.push_back(along(x, axis, slice(start, {})));
  return parts;
}

Array roll(const Operand& x, const Operand& shift, const Axes& axes) {
  library::require_integers(shift, "the shift of roll");
  if (axes.is_all()) {
    return fused([&] { return reshape(roll(ravel(x), shift, 0), x.shape()); });
  }
  return fused([&] {
    const Array shifts = broadcast_to(shift, axes.list().size());
    Array rolled = x;
    for (std::size_t k = 0; k < axes.list().size(); ++k) {
      rolled = roll_axis(rolled, shifts(k), axes.list()[k]);
    }
    return rolled;
  });
}

Array tile(const Operand& x, const Shape& repetitions) {
  return fused([&] {
    const Array source = with_rank_at_least({x}, static_cast<int>(repetitions.size())).front();
    std::vector<Size> counts(source.ndim() - repetitions.size(), 1);
    counts.insert(counts.end(), repetitions.begin(), repetitions.end());
    std::vector<Size> spaced;
    std::vector<Size> repeated;
    std::vector<Size> joined;
    for (int axis = 0; axis < source.ndim(); ++axis) {
      const Size size = source.shape(axis);
      spaced.insert(spaced.end(), {1, size});
      repeated.insert(repeated.end(), {counts[axis], size});
      joined.push_back(counts[axis] * size);
    }
    return reshape(broadcast_to(reshape(source, spaced), repeated), joined);
  });
}

Array repeat(const Operand& x, const Operand& counts, std::optional<int> axis) {
  library::require_integers(counts, "the counts of repeat");
  if (!axis) return repeat(ravel(x), counts, 0);
  const Size size = x.shape(*axis);
  if (counts.ndim() > 0) library::require_rank(counts, 1, "repeat");
  if (counts.ndim() > 0 && !library::are_same(counts.size(), 1)) {
    const Array each = library::with_size(counts, 0, size, "the counts of repeat");
    const auto positions = [&] { return Leaves{repeated_positions(each)}; };
    return take(x, library::concretely_if_possible(each, positions).front(), axis);
  }
  const auto only = [&] { return Leaves{astype(reshape(counts, {}), DType::i64)}; };
  const Array count = library::concretely_if_possible(counts, only).front();
  const Size times = library::checked(count, count >= 0, negative_count);
  return fused([&] {
    const auto position = static_cast<int>(trace::resolve_axis(*axis, x.ndim()));
    std::vector<Size> repeated = sizes_of(x);
    repeated.insert(repeated.begin() + position + 1, times);
    std::vector<Size> joined = sizes_of(x);
    joined[position] = size * times;
    return reshape(broadcast_to(expand_dims(x, position + 1), repeated), joined);
  });
}

Array pad(const Operand& x, const std::vector<std::pair<Size, Size>>& widths,
          const PadOptions& options) {
  library::require_scalar(options.value, "pad");
  if (widths.size() != 1 && std::ssize(widths) != x.ndim()) {
    reject(ErrorKind::shape, "pad has {} pairs of widths for {}; give one for each axis, or one",
           widths.size(), trace::type_of(x));
  }
  return fused([&] {
    Array padded = x;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      padded = pad_axis(padded, axis, widths[widths.size() == 1 ? 0 : axis], options);
    }
    return padded;
  });
}

}  // namespace adjoin
