// The bits of integers and floats.
#pragma once

#include <optional>
#include <utility>

#include "adjoin/array.h"

namespace adjoin {

/// The same bytes as another type, as in NumPy's `view`: if the widths differ, the last axis grows
/// or shrinks. Derivatives pass only between a complex type and that of its parts.
Array bitcast(const Operand& x, DType dtype);
/// The number of ones in the magnitude of each integer, as u8.
Array bitwise_count(const Operand& x);

/// Whether the first of eight bits is a byte's highest, or its lowest.
enum class BitOrder : bool { big, little };
/// Each eight elements as the bits of a u8. Without an axis, of the flattened array.
Array packbits(const Operand& x, std::optional<int> axis = {}, BitOrder order = BitOrder::big);
/// The inverse. It gives `count` bits, or if that is negative leaves so many off.
Array unpackbits(const Operand& x, std::optional<int> axis = {},
                 const std::optional<Size>& count = {}, BitOrder order = BitOrder::big);

/// (m, e) with x = m * 2^e, where 0.5 <= abs(m) < 1 and e is an i32. For 0, inf and NaN, (x, 0).
std::pair<Array, Array> frexp(const Operand& x);
/// x * 2^exponent, rounded once.
Array ldexp(const Operand& x, const Operand& exponent);
/// The step from `x` to the next float away from zero.
Array spacing(const Operand& x);

}  // namespace adjoin
