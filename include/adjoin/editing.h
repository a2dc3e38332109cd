// Choosing, removing, inserting and replacing elements. Each gives a new array.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/positions.h"

namespace adjoin {

/// For each element, the choice of the first condition that holds, or else `otherwise`.
Array select(const std::vector<Array>& conditions, const std::vector<Array>& choices,
             const Operand& otherwise = Operand(0, {}));
/// For each element, that of `choices(which)`. The other axes of `choices` broadcast with `which`.
Array choose(const Operand& which, const Operand& choices, IndexMode mode = IndexMode::raise);

/// The slices along an axis at which a vector is not zero. Without an axis, of the flattened array.
Array compress(const Operand& condition, const Operand& x, std::optional<int> axis = {},
               const FixedSize& fixed = {});
/// `compress` of the two flattened arrays.
Array extract(const Operand& condition, const Operand& x, const FixedSize& fixed = {});

enum class Ends : std::uint8_t { front, back, both };
/// Removes the slices at the ends of these axes that are all zero.
Array trim_zeros(const Operand& x, Ends ends = Ends::both, const Axes& axes = {});

/// If positions are known to be distinct, the number of those that are left does not depend on
/// their values. It is checked.
enum class Distinct : bool { perhaps, surely };
/// NumPy's `delete`: `x` without the slices at some positions, or where a mask is true. Here and in
/// `insert`, an array is flattened if there is no axis.
[[nodiscard]] Array erase(const Operand& x, const Operand& positions, std::optional<int> axis = {},
                          Distinct distinct = Distinct::perhaps);
/// Puts `values` before the slices at `positions`.
[[nodiscard]] Array insert(const Operand& x, const Operand& positions, const Operand& values,
                           std::optional<int> axis = {});

// In these three, `values` is flattened and repeated as often as needed.

/// Replaces elements by their positions in the flattened array.
[[nodiscard]] Array put(const Operand& x, const Operand& positions, const Operand& values,
                        IndexMode mode = IndexMode::raise);
/// Replaces the elements at which `mask` is not zero, in row-major order.
[[nodiscard]] Array place(const Operand& x, const Operand& mask, const Operand& values);
/// Whether the diagonal of a tall matrix starts again after a gap of one row.
enum class WrapDiagonal : bool { no, yes };
[[nodiscard]] Array fill_diagonal(const Operand& x, const Operand& values,
                                  WrapDiagonal wrap = WrapDiagonal::no);

/// Replaces the elements that `take_along_axis` reads. Without an axis, in the flattened array.
[[nodiscard]] Array put_along_axis(const Operand& x, const Operand& positions,
                                   const Operand& values, std::optional<int> axis);

}  // namespace adjoin
