#include "library/eigen/factors.h"

#include <limits>

namespace adjoin::library {
namespace {

/// Below a pivot of zero, the column stays as it is.
void divide_below_pivot(Grid& a, const Place& k) {
  const Scalar divisor = select(a(k, k) == 0, 1, a(k, k));
  a.set_column(a.rows().from(k + 1), k, [&](const auto& i) { return a(i, k) / divisor; });
}

Scalar largest_in_column(const Grid& a, const Place& k, const Place& j) {
  return largest_over(a.rows().from(k), [&](const auto& i) { return abs(a(i, j)); });
}

Scalar largest_in_corner(const Grid& a, const Place& k) {
  return largest_over(a.columns().from(k),
                      [&](const auto& j) { return largest_in_column(a, k, j); });
}

Scalar column_of_largest(const Grid& a, const Place& k) {
  return place_of_largest(a.columns().from(k),
                          [&](const auto& j) { return largest_in_column(a, k, j); });
}

Scalar row_of_largest(const Grid& a, const Place& k) {
  return place_of_largest(a.rows().from(k), [&](const auto& i) { return abs(a(i, k)); });
}

Scalar longest_column(const Grid& a, const Place& k) {
  return place_of_largest(a.columns().from(k), [&](const auto& j) {
    return sum_over(a.rows().from(k), [&](const auto& i) { return a(i, j) * a(i, j); });
  });
}

Reflections room_for_reflections(const Grid& a) {
  return {Grid(a.rows(), a.diagonal()), Grid(a.diagonal()), Grid(a.diagonal())};
}

/// Finds the reflection that clears the chosen elements below a(k, k), and leaves its vector there.
void find_reflection(Grid& a, const Place& k, FunctionRef<Comparison(const Place&)> is_cleared,
                     Reflections& found) {
  constexpr double tiny = std::numeric_limits<double>::min();
  const Stretch below = a.rows().from(k + 1);
  if (!a.is_looped() && k.constant() + 1 == below.size) {
    found.signs.set(k, 0, 1);
    return;
  }
  const auto tail = [&](const Place& i) { return select(is_cleared(i), a(i, k), 0); };
  const Scalar head = a(k, k);
  const Scalar tail_square = sum_over(below, [&](const auto& i) {
    const Scalar element = tail(i);
    return element * element;
  });
  const Scalar square = (head * head) + tail_square;
  const Comparison is_empty = square <= tiny;
  const Scalar length = sqrt(select(is_empty, 1, square));
  const Scalar image = select(head >= 0, -length, length);
  const Scalar divisor = head - image;
  const Scalar sign = select((tail_square <= tiny) & !is_empty, -1, 1);
  found.vectors.set_column(below, k, [&](const auto& i) { return tail(i) / divisor; });
  found.weights.set(k, 0, select(is_empty, 0, -divisor / image));
  found.signs.set(k, 0, sign);
  a.set_column(below, k,
               [&](const auto& i) { return select(is_cleared(i), found.vectors(i, k), a(i, k)); });
  a.set(k, k, select(is_empty, head, sign * image));
}

}  // namespace

void Reflections::apply(const Place& k, Grid& x, const Stretch& columns, bool is_transposed) const {
  const Stretch below = x.rows().from(k + 1);
  const Scalar before = is_transposed ? signs(k) : 1;
  const Scalar after = is_transposed ? 1 : signs(k);
  Grid amounts(columns);
  amounts.set_column(columns, 0, [&](const auto& j) {
    const Scalar tail = sum_over(below, [&](const auto& i) { return vectors(i, k) * x(i, j); });
    return weights(k) * ((before * x(k, j)) + tail);
  });
  x.set_block(below, columns,
              [&](const auto& i, const auto& j) { return x(i, j) - (vectors(i, k) * amounts(j)); });
  x.set_row(k, columns, [&](const auto& j) { return after * ((before * x(k, j)) - amounts(j)); });
}

Grid swapped(const std::optional<Grid>& swaps, Grid x, bool is_undone) {
  if (swaps)
    repeat(swaps->rows(), {&x}, [&](const auto& k) { x.swap_rows(k, (*swaps)(k)); }, is_undone);
  return x;
}

Factors factor_ldlt(const Grid& a) {
  // Eigen orders the rows by the diagonal that the matrix starts with.
  Grid swaps(a.rows());
  Grid sizes(a.rows());
  sizes.set_column(a.rows(), 0, [&](const auto& i) { return abs(a(i, i)); });
  repeat(a.rows(), {&swaps, &sizes}, [&](const auto& k) {
    swaps.set(k, 0, place_of_largest(a.rows().from(k), [&](const auto& i) { return sizes(i); }));
    sizes.swap_rows(k, swaps(k));
  });
  Grid packed = swapped(swaps, swapped(swaps, a, false).transposed(), false);
  repeat(a.rows(), {&packed}, [&](const auto& k) {
    const Stretch rest = a.rows().from(k + 1);
    const Comparison is_zero = packed(k, k) == 0;
    packed.set_row(k, rest, [&](const auto& j) { return select(is_zero, 0, packed(j, k)); });
    divide_below_pivot(packed, k);
    packed.set_block(rest, rest, [&](const auto& i, const auto& j) {
      return i.is_known_before(j) ? Scalar() : packed(i, j) - (packed(i, k) * packed(k, j));
    });
  });
  return {.packed = packed, .row_swaps = swaps, .column_swaps = swaps};
}

Factors factor_lu(const Grid& a, bool swaps_columns) {
  if (a.is_looped() && !swaps_columns) {
    const auto [packed, pivots] = linalg::lu_factor(a.array());
    return {.packed = Grid(packed), .row_swaps = Grid(astype(expand_dims(pivots, 1), DType::f64))};
  }
  Grid packed = a;
  Grid rows(a.diagonal());
  Grid columns(a.diagonal());
  repeat(a.diagonal(), {&packed, &rows, &columns}, [&](const auto& k) {
    if (swaps_columns) {
      columns.set(k, 0, column_of_largest(packed, k));
      packed.swap_columns(k, columns(k));
    }
    rows.set(k, 0, row_of_largest(packed, k));
    packed.swap_rows(k, rows(k));
    divide_below_pivot(packed, k);
    packed.set_block(
        a.rows().from(k + 1), a.columns().from(k + 1),
        [&](const auto& i, const auto& j) { return packed(i, j) - (packed(i, k) * packed(k, j)); });
  });
  Factors factors{.packed = packed, .row_swaps = rows};
  if (swaps_columns) factors.column_swaps = columns;
  return factors;
}

Factors factor_qr(const Grid& a, bool swaps_columns, bool swaps_rows) {
  Grid packed = a;
  Grid rows(a.diagonal());
  Grid columns(a.diagonal());
  Grid has_pivot(a.diagonal());
  Reflections found = room_for_reflections(a);
  Scalar noise;
  if (const std::int64_t count = a.diagonal().size; swaps_rows && count > 0) {
    noise = largest_in_corner(a, 0) * (std::numeric_limits<Scalar>::epsilon() * count);
  }
  const auto step = [&](const Place& k) {
    Comparison is_taken(true);
    if (swaps_rows) {
      is_taken = !(largest_in_corner(packed, k) <= noise);
      has_pivot.set(k, 0, select(is_taken, 1, 0));
      columns.set(k, 0, select(is_taken, column_of_largest(packed, k), k.number()));
      packed.swap_columns(k, columns(k));
      rows.set(k, 0, select(is_taken, row_of_largest(packed, k), k.number()));
      packed.swap_rows(k, rows(k), k);
    } else if (swaps_columns) {
      columns.set(k, 0, longest_column(packed, k));
      packed.swap_columns(k, columns(k));
    }
    find_reflection(packed, k, [&](const Place& /*i*/) { return is_taken; }, found);
    found.apply(k, packed, a.columns().from(k + 1));
  };
  repeat(a.diagonal(),
         {&packed, &rows, &columns, &has_pivot, &found.vectors, &found.weights, &found.signs},
         step);
  Factors factors{.packed = packed, .reflections = found};
  if (swaps_columns) factors.column_swaps = columns;
  if (swaps_rows) {
    factors.row_swaps = rows;
    factors.has_pivot = has_pivot;
  }
  return factors;
}

Reflections clear_right_of_rank(Grid& packed, const Scalar& rank) {
  Grid turned = packed.transposed();
  Reflections found = room_for_reflections(turned);
  const auto step = [&](const Place& k) {
    const Comparison is_pivot = k.number() < rank;
    find_reflection(
        turned, k, [&](const Place& i) { return is_pivot & (i.number() >= rank); }, found);
    found.apply(k, turned, turned.columns().before(k));
  };
  repeat(turned.diagonal(), {&turned, &found.vectors, &found.weights, &found.signs}, step, true);
  packed = turned.transposed();
  return found;
}

}  // namespace adjoin::library
