// NumPy's set functions and partial sorts. Sets are ascending vectors, with complex numbers in the
// order of `sort_complex`.
#pragma once

#include <optional>

#include "adjoin/positions.h"
#include "adjoin/sorting.h"

namespace adjoin {

struct UniqueOptions {
  /// Finds the distinct slices along this axis, and not the distinct elements.
  std::optional<int> axis;
  /// Whether all NaNs count as one value.
  bool equal_nan = true;
  /// The entries that fill the result up have a count of 0.
  FixedSize fixed;
};
/// The distinct values in ascending order, with their positions and counts.
Unique unique(const Operand& x, const UniqueOptions& options = {});

/// Whether each element of `x` equals any of `candidates`.
Array isin(const Operand& x, const Operand& candidates);

struct Intersection {
  Array values;
  /// Where each first occurs in the two flattened arrays.
  Array first_indices;
  Array second_indices;
};
/// The values that are in both.
Intersection intersect1d(const Operand& a, const Operand& b, const FixedSize& fixed = {});
/// The values that are in either.
Array union1d(const Operand& a, const Operand& b, const FixedSize& fixed = {});
/// The values of `a` that are not in `b`.
Array setdiff1d(const Operand& a, const Operand& b, const FixedSize& fixed = {});
/// The values that are in only one of the two.
Array setxor1d(const Operand& a, const Operand& b, const FixedSize& fixed = {});

/// An order in which the elements at the positions `kth` are those of `sort`, with none larger
/// before them and none smaller after them.
Array partition(const Operand& x, const Operand& kth, int axis = -1);
/// The positions that `partition` takes its elements from.
Array argpartition(const Operand& x, const Operand& kth, int axis = -1);

}  // namespace adjoin
