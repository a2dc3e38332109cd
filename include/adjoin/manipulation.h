// Functions that rearrange elements.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// One size may be -1, for whatever is left.
Array reshape(const Operand& x, const Shape& shape);
/// All the elements as a vector, in row-major order.
Array ravel(const Operand& x);
/// `x`, repeated along new axes and axes of size 1 until it has that shape.
Array broadcast_to(const Operand& x, const Shape& shape);
/// The arrays, each broadcast to their common shape.
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays,
                                    Location where = Location::current());

/// Axis k of the result is axis `axes[k]` of `x`.
Array permute_dims(const Operand& x, const std::vector<int>& axes);
/// Reverses the order of the axes.
Array transpose(const Operand& x);
/// Swaps the last two axes.
Array matrix_transpose(const Operand& x);
/// Moves one axis, and keeps the others in order.
Array moveaxis(const Operand& x, int source, int destination);
/// Exchanges two axes.
Array swapaxes(const Operand& x, int first, int second);
/// Removes two axes, and appends the diagonal that lies `offset` places above their main one.
Array diagonal(const Operand& x, std::int64_t offset = 0, int row_axis = 0, int column_axis = 1);

/// Inserts an axis of size 1.
Array expand_dims(const Operand& x, int axis = 0);
/// Removes axes of size 1: those named, or else all that are known to have that size.
Array squeeze(const Operand& x, const Axes& axes = {});
/// Reverses the elements along those axes, or else along all.
Array flip(const Operand& x, const Axes& axes = {});

/// Joins along an existing axis.
Array concat(const std::vector<Array>& arrays, int axis = 0, Location where = Location::current());
/// Joins along a new axis.
Array stack(const std::vector<Array>& arrays, int axis = 0, Location where = Location::current());

/// `concat` along the second axis, or the first for vectors and scalars.
Array hstack(const std::vector<Array>& arrays, Location where = Location::current());
/// `concat` along the first axis, with vectors and scalars as rows.
Array vstack(const std::vector<Array>& arrays, Location where = Location::current());

/// The inverse of `stack`. The axis must have a constant size.
std::vector<Array> unstack(const Operand& x, int axis = 0);
/// Splits into `sections` parts of equal size.
std::vector<Array> split(const Operand& x, std::int64_t sections, int axis = 0);
/// The parts before, between and after the positions `cuts`.
std::vector<Array> split(const Operand& x, const std::vector<std::int64_t>& cuts, int axis = 0);
inline std::vector<Array> split(const Operand& x, std::initializer_list<std::int64_t> cuts,
                                int axis = 0) {
  return split(x, std::vector(cuts), axis);
}

/// Moves elements `shift` places forward, wrapping around. `shift` is an integer, or a vector with
/// one for each of `axes`. Without axes it moves along the flattened array.
Array roll(const Operand& x, const Operand& shift, const Axes& axes = {});
/// The whole array, repeated along each of its last axes.
Array tile(const Operand& x, const Shape& repetitions);
/// Each element `counts` times: an integer, or a vector with one for each element. Without an axis,
/// of the flattened array.
Array repeat(const Operand& x, const Operand& counts, std::optional<int> axis = {});

enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };
struct PadOptions {
  PadMode mode = PadMode::constant;
  /// The scalar that `constant` pads with.
  Array value = 0;
};
/// Adds elements (before, after) along each axis. One pair of widths serves all axes.
Array pad(const Operand& x, const std::vector<std::pair<Size, Size>>& widths,
          const PadOptions& options = {});

}  // namespace adjoin
