// Elimination and Householder's reflections, with Eigen's choices of pivots and signs. Where Eigen
// skips a step at an exact zero, these take it, so that it keeps its derivative.
#pragma once

#include "library/eigen/grid.h"

namespace adjoin::library {

/// Step k takes x to x - weight v v^T x, and then multiplies element k by its sign.
struct Reflections {
  /// As columns, without the 1 on the diagonal.
  Grid vectors;
  Grid weights;
  /// -1 where the vector is zero. The step then changes nothing, as in Eigen, and yet it is smooth.
  Grid signs;

  /// Applies step k, or its transpose, to some columns of `x`.
  void apply(const Place& k, Grid& x, const Stretch& columns, bool is_transposed = false) const;
};

struct Factors {
  Grid packed;
  /// The place that each step swapped with its own.
  std::optional<Grid> row_swaps;
  std::optional<Grid> column_swaps;
  /// These make the matrix triangular. If rows are swapped, each swap comes before its reflection.
  std::optional<Reflections> reflections;
  /// For `full_qr`, 1 at each step that still had a pivot.
  std::optional<Grid> has_pivot;
};

/// Makes the swaps on the rows of `x`, or undoes them.
Grid swapped(const std::optional<Grid>& swaps, Grid x, bool is_undone);

Factors factor_ldlt(const Grid& a);
Factors factor_lu(const Grid& a, bool swaps_columns);
Factors factor_qr(const Grid& a, bool swaps_columns, bool swaps_rows);
/// Clears the columns from `rank` on of an upper triangle, from the right and from its last row up.
Reflections clear_right_of_rank(Grid& packed, const Scalar& rank);

}  // namespace adjoin::library
