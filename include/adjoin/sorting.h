// Sorting, searching and sets. NaN counts as larger than any number, and -0 as equal to 0.
#pragma once

#include <utility>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

enum class Order : bool { ascending, descending };

/// Stable: equal elements keep their order, and each takes its derivative with it.
Array sort(const Operand& x, int axis = -1, Order order = Order::ascending);
/// The positions that `sort` takes its elements from.
Array argsort(const Operand& x, int axis = -1, Order order = Order::ascending);

/// `argsort` by the last key, with ties settled by the keys before it.
Array lexsort(const std::vector<Array>& keys, int axis = -1, Location where = Location::current());
/// By real part and then by imaginary part, along the last axis. `sort` refuses complex numbers.
Array sort_complex(const Operand& x);

/// The first `k` of `sort` and of `argsort`, which by default are the largest. It sorts no others.
std::pair<Array, Array> top_k(const Operand& x, const Size& k, int axis = -1,
                              Order order = Order::descending);

/// Which side of a run of equal elements a value is inserted on.
enum class Side : bool { left, right };
/// The positions at which `values` would be inserted into an ascending vector.
Array searchsorted(const Operand& sorted, const Operand& values, Side side = Side::left);

/// The first `size` positions of `nonzero`, and `fill` for any that are missing. `fill` is a
/// scalar, or has an entry for each axis.
std::vector<Array> nonzero(const Operand& x, const Size& size,
                           const Operand& fill = Operand(0, {}));

// The sizes of the results below depend on the data. Under `jit` they are known only at run time,
// and such an array cannot be the result of a loop body, a branch or an instance of `vmap`.

/// The positions of the elements that are not zero, in row-major order: a vector for each axis.
std::vector<Array> nonzero(const Operand& x);

struct Unique {
  /// In ascending order. Each NaN is distinct.
  Array values;
  /// Where each first occurs in the flattened array.
  Array indices;
  /// For each element, the position of its value.
  Array inverse_indices;
  Array counts;
};
/// The distinct values, with their positions and counts.
Unique unique_all(const Operand& x);
/// The distinct values, in ascending order.
Array unique_values(const Operand& x);
/// (values, counts)
std::pair<Array, Array> unique_counts(const Operand& x);
/// (values, inverse_indices)
std::pair<Array, Array> unique_inverse(const Operand& x);

}  // namespace adjoin
