#include "adjoin/positions.h"

#include <algorithm>

#include "adjoin/layout.h"
#include "library/numpy/common.h"

namespace adjoin {
namespace {

/// How many elements of a matrix `tril` keeps.
Size lower_count(const Size& rows, const Size& columns, std::int64_t offset) {
  // The sum of min(j, columns) for j from 1 to `last`.
  const auto up_to = [&](X last) {
    const Size rising = clip(last, 0, columns);
    return (rising * (rising + 1) / 2) + (Size(maximum(last - columns, 0)) * columns);
  };
  const Array shift = clip(offset, 0 - rows, columns);
  return up_to(shift + rows) - up_to(shift);
}

/// The axes from the one whose elements are farthest apart.
std::vector<int> slowest_first(const Shape& shape, ElementOrder order) {
  std::vector<int> axes = library::axis_list({}, static_cast<int>(shape.size()));
  if (order == ElementOrder::column_major) std::ranges::reverse(axes);
  return axes;
}

/// Positions in a flattened array, made to depend on a check of its shape.
Array with_valid_shape(X flat, const Shape& shape, std::string_view function) {
  Array are_sizes = true;
  Array count = 1.0;
  for (const Size& size : shape) {
    are_sizes &= size >= 0;
    count *= size;
  }
  return library::validated(
      flat, are_sizes & (count < 0x1p63),
      fmt::format(
          "{} has a negative size, or positions that do not fit in 64 bits; check the shape",
          function));
}

}  // namespace

Array argwhere(const Operand& x, const FixedSize& fixed) {
  const auto rows = [&] {
    const Array some = library::with_leading_axes(x, 1);
    const Array all_axes =
        stack(fixed.size ? nonzero(some, *fixed.size, fixed.fill.value_or(0)) : nonzero(some), 1);
    return Leaves{all_axes(slice(), window(0, x.ndim()))};
  };
  return (fixed.size ? fused_all(rows) : library::concretely_if_possible(x, rows))[0];
}

Array flatnonzero(const Operand& x, const FixedSize& fixed) {
  if (fixed.size) return nonzero(ravel(x), *fixed.size, fixed.fill.value_or(0))[0];
  return library::concretely_if_possible(x, [&] { return nonzero(ravel(x)); })[0];
}

Array indices(const Shape& shape, DType dtype, Location where) {
  detail::note(where);
  if (shape.size() == 0) return zeros(0, dtype);
  return fused([&] {
    return astype(stack(library::tabulate_shape(shape, [](const Leaves& at) { return at; })),
                  dtype);
  });
}

std::vector<Array> ix_(const std::vector<Array>& vectors, Location where) {
  detail::note(where);
  Leaves grids;
  for (X vector : vectors) {
    library::require_rank(vector, 1, "ix_");
    const Array positions = vector.dtype() == DType::boolean ? nonzero(vector)[0] : vector;
    grids.push_back(library::as_axis(positions, static_cast<int>(grids.size()),
                                     static_cast<int>(vectors.size())));
  }
  return grids;
}

std::vector<Array> diag_indices(const Size& size, int rank, Location where) {
  detail::note(where);
  if (rank < 0) reject(ErrorKind::value, "diag_indices cannot have {} axes; give 0 or more", rank);
  Leaves positions(rank, asarray(iota(size)));
  return positions;
}

std::vector<Array> diag_indices_from(const Operand& x) {
  library::require_matrices(x, "diag_indices_from");
  Array is_cube = true;
  for (const Size& size : x.shape()) is_cube &= size == x.shape(0);
  return diag_indices(
      checked(x.shape(0), is_cube,
              "only an array whose axes have one size has a main diagonal; slice it"),
      x.ndim());
}

std::vector<Array> tril_indices(const Size& rows, std::int64_t offset,
                                const std::optional<Size>& columns, Location where) {
  detail::note(where);
  const Size width = columns.value_or(rows);
  return fused_all([&] {
    const Array mask = tri(rows, width, offset, DType::boolean);
    return nonzero(mask, lower_count(rows, width, offset));
  });
}

std::vector<Array> triu_indices(const Size& rows, std::int64_t offset,
                                const std::optional<Size>& columns, Location where) {
  detail::note(where);
  const Size width = columns.value_or(rows);
  return fused_all([&] {
    const Array mask = triu(ones({rows, width}, DType::boolean), offset);
    // The upper triangle is the lower one of the transpose.
    return nonzero(mask, lower_count(width, rows,
                                     -std::max(offset, -std::numeric_limits<std::int64_t>::max())));
  });
}

std::vector<Array> tril_indices_from(const Operand& x, std::int64_t offset) {
  library::require_rank(x, 2, "tril_indices_from");
  return tril_indices(x.shape(0), offset, x.shape(1));
}

std::vector<Array> triu_indices_from(const Operand& x, std::int64_t offset) {
  library::require_rank(x, 2, "triu_indices_from");
  return triu_indices(x.shape(0), offset, x.shape(1));
}

Array ravel_multi_index(const std::vector<Array>& positions, const Shape& shape,
                        const std::vector<IndexMode>& modes, ElementOrder order, Location where) {
  detail::note(where);
  if (positions.size() != shape.size() || (modes.size() != 1 && modes.size() != shape.size())) {
    reject(ErrorKind::shape,
           "ravel_multi_index has {} arrays and {} modes for {} axes; give one for each axis",
           positions.size(), modes.size(), shape.size());
  }
  return fused([&] {
    Array flat = asarray(0);
    for (const int axis : slowest_first(shape, order)) {
      const Array given =
          library::as_positions(positions[axis], "the positions of ravel_multi_index");
      flat = (flat * shape[axis]) +
             library::in_range(
                 given, shape[axis], modes[modes.size() == 1 ? 0 : axis],
                 "ravel_multi_index has a position outside the shape; use the mode clip or wrap");
    }
    return with_valid_shape(flat, shape, "ravel_multi_index");
  });
}

std::vector<Array> unravel_index(const Operand& flat, const Shape& shape, ElementOrder order) {
  return fused_all([&] {
    Size count = 1;
    for (const Size& size : shape) count = count * size;
    const Array given = library::as_positions(flat, "the positions of unravel_index");
    Array rest =
        library::in_range(with_valid_shape(given, shape, "unravel_index"), count, IndexMode::raise,
                          "unravel_index has a position outside the shape; clip it");
    std::vector<int> axes = slowest_first(shape, order);
    std::ranges::reverse(axes);
    Leaves positions(shape.size());
    for (const int axis : axes) {
      const Array size = maximum(shape[axis], 1);
      positions[axis] = rest % size;
      rest = floor_divide(rest, size);
    }
    return positions;
  });
}

}  // namespace adjoin
