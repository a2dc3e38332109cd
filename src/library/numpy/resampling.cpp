// Reading an array between its elements.
#include "adjoin/samples.h"
#include "library/numpy/common.h"
#include "library/padding.h"

namespace adjoin {
namespace {

/// The elements on either side of a point along one axis, and how far it is towards the second.
struct Taps {
  Array low;
  Array high;
  Array fraction;
};

/// The position that stands for one beyond the ends. Where a constant does, it is out of range.
Array extended(X position, const Size& size, Extension mode) {
  switch (mode) {
    case Extension::grid_constant: return where(position < 0, size, position);
    case Extension::reflect: return library::folded(position, size, PadMode::symmetric);
    case Extension::mirror: return library::folded(position, size, PadMode::reflect);
    case Extension::grid_wrap: return library::folded(position, size, PadMode::wrap);
    default: return library::folded(position, size, PadMode::edge);
  }
}

Taps taps_around(Array point, const Size& size, int order, Extension mode) {
  const Array last = size - 1;
  // In this mode the first and the last element coincide.
  if (mode == Extension::wrap) {
    const Array period = maximum(last, 1);
    point =
        where(point < 0, period - (-point % period), where(point > last, point % period, point));
  }
  if (mode == Extension::nearest || mode == Extension::grid_constant)
    point = clip(point, -2, size + 1);
  Array low = astype(floor(order == 0 ? point + 0.5 : point), DType::i64);
  // The last element ends an interval, so that the slope there is the one from inside.
  if (order == 1 && mode == Extension::constant) low = minimum(low, last - 1);
  return {extended(low, size, mode), extended(low + 1, size, mode),
          point - library::convert(low, trace::element_type(point))};
}

/// Interpolates along the axes that `chosen` has no position for yet.
Array blend(const std::vector<Taps>& taps, int order, const std::vector<Index>& chosen,
            library::FunctionRef<Array(const std::vector<Index>&)> read) {
  if (chosen.size() == taps.size()) return read(chosen);
  const Taps& next = taps[chosen.size()];
  const auto side = [&](X position) {
    std::vector<Index> longer = chosen;
    longer.emplace_back(position);
    return blend(taps, order, longer, read);
  };
  if (order == 0) return side(next.low);
  return ((1 - next.fraction) * side(next.low)) + (next.fraction * side(next.high));
}

}  // namespace

Array map_coordinates(const Operand& x, const Operand& coordinates, int order,
                      const SamplingOptions& options) {
  if (order != 0 && order != 1) {
    reject(ErrorKind::value,
           "map_coordinates has no order {}; use 0 for the nearest element, or 1 to interpolate "
           "linearly",
           order);
  }
  if (x.ndim() == 0 || coordinates.ndim() == 0) {
    reject(ErrorKind::shape,
           "map_coordinates takes no scalars; give it an array, and a coordinate for each axis");
  }
  library::require_real(coordinates, "map_coordinates");
  library::require_scalar(options.value, "map_coordinates");
  return fused([&] {
    const ElementType type = library::inexact_type({x});
    const Array all_points =
        with_size(coordinates, 0, x.ndim(), "the coordinates of map_coordinates");
    const Array wide =
        library::validated(widened(all_points, library::inexact_type({coordinates})), x.size() > 0,
                           "map_coordinates has no elements to read; give it one or more");
    const Array source = order == 0 ? Array(x) : widened(x, type);
    const Array outside = library::convert(options.value, trace::element_type(source));
    const auto read = [&](const std::vector<Index>& at) {
      return options.mode == Extension::grid_constant ? source.at(at).get(outside)
                                                      : source.at(at).get();
    };
    const auto each = [&](const Leaves& point) {
      std::vector<Taps> taps;
      Array is_outside = false;
      Array is_lost = false;
      for (int axis = 0; axis < x.ndim(); ++axis) {
        taps.push_back(taps_around(point[axis], x.shape(axis), order, options.mode));
        is_outside |= (point[axis] < 0) | (point[axis] > x.shape(axis) - 1);
        is_lost |= isnan(point[axis]);
      }
      Array value = blend(taps, order, {}, read);
      if (order == 0 && is_inexact(x.dtype())) value = where(is_lost, not_a_number, value);
      if (options.mode == Extension::constant) value = where(is_outside, outside, value);
      // SciPy rounds halves away from zero.
      if (order == 1 && !is_inexact(x.dtype())) value = trunc(value + copysign(0.5, value));
      return Leaves{astype(value, x.dtype())};
    };
    return library::map_batch("map_coordinates", unstack(wide), 0, each)[0];
  });
}

}  // namespace adjoin
