// Functions that rearrange elements.
#pragma once

#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// One size may be -1, for whatever is left.
Array reshape(const Operand& x, const Shape& shape);
Array broadcast_to(const Operand& x, const Shape& shape);

/// Axis k of the result is axis `axes[k]` of `x`.
Array permute_dims(const Operand& x, const std::vector<int>& axes);
/// Reverses the order of the axes.
Array transpose(const Operand& x);
/// Swaps the last two axes.
Array matrix_transpose(const Operand& x);
Array moveaxis(const Operand& x, int source, int destination);

Array expand_dims(const Operand& x, int axis = 0);
/// Removes axes of size 1: those named, or else all that are known to have that size.
Array squeeze(const Operand& x, const Axes& axes = {});
Array flip(const Operand& x, const Axes& axes = {});

/// Joins along an existing axis.
Array concat(const std::vector<Array>& arrays, int axis = 0, Location where = Location::current());
/// Joins along a new axis.
Array stack(const std::vector<Array>& arrays, int axis = 0, Location where = Location::current());

}  // namespace adjoin
