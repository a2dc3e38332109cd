#include "adjoin/editing.h"

#include "adjoin/layout.h"
#include "adjoin/masked.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

using library::as_positions;
using library::at_axis;
using library::stored_as;

/// `count` of the values, repeated as needed, in the type of `x`.
Array cycled(X values, const Size& count, X x, std::string_view function) {
  const Size valid = checked(count, (values.size() > 0) | (count == 0),
                             fmt::format("{} has no values to put; give it one or more", function));
  return with_size(resize(stored_as(values, x, function), valid), 0, count, function);
}

/// A vector of `size` bools that is true except at `positions`.
Array all_but(X positions, const Size& size) {
  return ones(size, DType::boolean).at(positions).set(false);
}

/// Where a vector of bool is first true, and one past where it is last true.
std::pair<Array, Array> extent_of(X is_used, Ends ends) {
  const Size size = is_used.size();
  const Array i = iota(size);
  const Array first = ends == Ends::back ? Array(0) : masked::min(i, is_used, size);
  const Array end = ends == Ends::front ? Array(size) : masked::max(i + 1, is_used, first);
  return {first, end};
}

Array insert_block(X x, X position, X values, int axis) {
  const Size count = values.shape(axis);
  const Size size = x.shape(axis);
  std::vector<Size> shape = sizes_of(x);
  shape[axis] = count;
  const Array i = iota(size + count);
  const Array sources =
      where(i < position, i, where(i < position + count, i - position + size, i - count));
  return take(concat({x, broadcast_to(values, shape)}, axis), sources, axis);
}

Array insert_each(X x, X positions, X values, int axis) {
  const Size count = positions.size();
  std::vector<Size> shape = sizes_of(x);
  shape[axis] = x.shape(axis) + count;
  // Each moves along by the number that are inserted before it.
  const Array places = positions.at(argsort(positions)).add(iota(count));
  const Array old_places = nonzero(all_but(places, shape[axis]), x.shape(axis))[0];
  const Array spread =
      at_axis(broadcast_to(stored_as(false, x, "insert"), shape), axis, old_places).set(x);
  return at_axis(spread, axis, places).set(values);
}

}  // namespace

Array select(const std::vector<Array>& conditions, const std::vector<Array>& choices,
             const Operand& otherwise) {
  if (conditions.size() != choices.size() || conditions.empty()) {
    reject(ErrorKind::value,
           "select has {} conditions and {} choices; give one or more conditions, and a choice for "
           "each",
           conditions.size(), choices.size());
  }
  return fused([&] {
    Array result = otherwise;
    for (std::size_t k = conditions.size(); k-- > 0;)
      result = where(conditions[k], choices[k], result);
    return result;
  });
}

Array choose(const Operand& which, const Operand& choices, IndexMode mode) {
  if (choices.ndim() == 0)
    reject(ErrorKind::shape, "choose has a scalar for its choices; stack them along a first axis");
  return fused([&] {
    const Array positions =
        library::in_range(as_positions(which, "the indices of choose"), choices.shape(0), mode,
                          "choose has an index with no choice; use the mode clip or wrap");
    const int rank = std::max(which.ndim() + 1, choices.ndim());
    return squeeze(take_along_axis(library::with_leading_axes(moveaxis(choices, 0, -1), rank),
                                   library::with_leading_axes(expand_dims(positions, -1), rank)),
                   -1);
  });
}

Array compress(const Operand& condition, const Operand& x, std::optional<int> axis,
               const FixedSize& fixed) {
  if (!axis) return compress(condition, ravel(x), 0, fixed);
  library::require_rank(condition, 1, "the condition of compress");
  if (!fixed.size) return take(x, nonzero(condition)[0], axis);
  return fused([&] {
    const Size size = x.shape(*axis);
    const Array fill = stored_as(fixed.fill.value_or(0), x, "compress");
    return library::validated(
        at_axis(x, *axis, nonzero(condition, *fixed.size, size)[0]).get(fill),
        !any((condition != 0) & (iota(condition.size()) >= size)),
        "the condition of compress is true beyond the end of the axis; shorten it");
  });
}

Array extract(const Operand& condition, const Operand& x, const FixedSize& fixed) {
  const auto flat = [&] { return Leaves{ravel(condition)}; };
  return compress(library::concretely_if_possible(condition, flat)[0], x, {}, fixed);
}

Array trim_zeros(const Operand& x, Ends ends, const Axes& axes) {
  const std::vector<int> list = library::axis_list(axes, x.ndim());
  const auto find_bounds = [&] {
    Leaves found;
    for (const int axis : list) {
      std::vector<int> others = library::axis_list({}, x.ndim());
      std::erase(others, axis);
      const auto [first, end] = extent_of(any(x, others), ends);
      found.insert(found.end(), {first, end - first});
    }
    return found;
  };
  const Leaves bounds = library::concretely_if_possible(x, [&] { return fused_all(find_bounds); });
  Array trimmed = x;
  for (std::size_t k = 0; k < list.size(); ++k)
    trimmed = along(trimmed, list[k], window(bounds[2 * k], bounds[(2 * k) + 1]));
  return trimmed;
}

Array erase(const Operand& x, const Operand& positions, std::optional<int> axis,
            Distinct distinct) {
  if (!axis) return erase(ravel(x), positions, 0, distinct);
  const Size size = x.shape(*axis);
  const bool is_mask = positions.dtype() == DType::boolean;
  if (is_mask) library::require_rank(positions, 1, "a mask to delete with");
  if (!is_mask) library::require_integers(positions, "the positions to delete");
  if (is_mask || (distinct == Distinct::perhaps && positions.ndim() > 0)) {
    const auto find_rest = [&] { return nonzero(all_but(positions, size)); };
    return take(x, library::concretely({positions, size}, find_rest)[0], axis);
  }
  return fused([&] {
    const Size left = maximum(size - positions.size(), 0);
    if (positions.ndim() == 0)
      return take(x, iota(left) + (iota(left) >= iota(size)(positions)), axis);
    const Array stays = all_but(positions, size);
    return take(
        x,
        library::validated(
            nonzero(stays, left)[0], count_nonzero(stays) + positions.size() == size,
            "the positions to delete were said to be distinct, but one repeats; do not assume it"),
        axis);
  });
}

Array insert(const Operand& x, const Operand& positions, const Operand& values,
             std::optional<int> axis) {
  if (!axis) return insert(ravel(x), positions, values, 0);
  if (positions.ndim() > 1 || positions.dtype() == DType::boolean)
    library::require_rank(positions, 1, "the positions of insert");
  if (positions.dtype() == DType::boolean) return insert(x, nonzero(positions)[0], values, axis);
  return fused([&] {
    const auto chosen = static_cast<int>(trace::resolve_axis(*axis, x.ndim()));
    const Size size = x.shape(chosen);
    const Array given = as_positions(positions, "the positions of insert");
    const Array places =
        library::in_range(where(given < 0, given + size, given), size + 1, IndexMode::raise,
                          "insert has a position beyond the ends of the axis; clip it");
    const Array slices = library::with_leading_axes(stored_as(values, x, "insert"), x.ndim());
    if (places.ndim() == 0) return insert_block(x, places, moveaxis(slices, 0, chosen), chosen);
    if (are_same(places.size(), 1)) return insert_block(x, places(0), slices, chosen);
    return insert_each(x, places, slices, chosen);
  });
}

Array put(const Operand& x, const Operand& positions, const Operand& values, IndexMode mode) {
  return fused([&] {
    Array places = ravel(as_positions(positions, "the positions of put"));
    if (mode != IndexMode::raise) places = library::in_range(places, x.size(), mode, "");
    return reshape(ravel(x).at(places).set(cycled(values, places.size(), x, "put")), x.shape());
  });
}

Array place(const Operand& x, const Operand& mask, const Operand& values) {
  return fused([&] {
    const Array is_replaced = with_size(ravel(mask != 0), 0, x.size(), "the mask of place");
    const Array turns = (cumulative_sum(is_replaced) - 1) % maximum(values.size(), 1);
    const Array chosen = ravel(stored_as(values, x, "place")).at(turns).get(false);
    return library::validated(reshape(where(is_replaced, chosen, ravel(x)), x.shape()),
                              (values.size() > 0) | !any(is_replaced),
                              "place has no values to put; give it one or more");
  });
}

Array fill_diagonal(const Operand& x, const Operand& values, WrapDiagonal wrap) {
  library::require_matrices(x, "fill_diagonal");
  return fused([&] {
    if (x.ndim() > 2) {
      const Leaves all_axes = diag_indices_from(x);
      return x.at(std::vector<Index>(all_axes.begin(), all_axes.end()))
          .set(cycled(values, all_axes[0].size(), x, "fill_diagonal"));
    }
    const Size columns = x.shape(1);
    const Size count = wrap == WrapDiagonal::yes ? (x.size() + columns) / (columns + 1)
                                                 : library::smaller(x.shape(0), columns);
    const Array i = iota(count);
    const Array width = maximum(columns, 1);
    return x.at(i + floor_divide(i, width), i % width)
        .set(cycled(values, count, x, "fill_diagonal"));
  });
}

Array put_along_axis(const Operand& x, const Operand& positions, const Operand& values,
                     std::optional<int> axis) {
  return fused([&] {
    if (!axis) return reshape(put_along_axis(ravel(x), positions, values, 0), x.shape());
    library::require_integers(positions, "the positions of put_along_axis");
    library::require_rank(positions, x.ndim(), "put_along_axis");
    std::vector<Index> entries;
    for (int k = 0; k < x.ndim(); ++k)
      entries.emplace_back(library::as_axis(iota(x.shape(k)), k, x.ndim()));
    entries[trace::resolve_axis(*axis, x.ndim())] = Index(positions);
    return x.at(std::move(entries)).set(values);
  });
}

}  // namespace adjoin
