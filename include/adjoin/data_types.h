// Questions about element types.
#pragma once

#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// The type that these arrays and types are promoted to together.
DType result_type(const std::vector<Array>& arrays, const std::vector<DType>& dtypes = {},
                  Location where = Location::current());
DType result_type(DType a, DType b);
/// Whether promotion takes `from` to `to`.
bool can_cast(DType from, DType to);

enum class DTypeKind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  integral,
  real_floating,
  numeric,
  complex_floating
};
/// Whether the type is of that kind.
bool isdtype(DType dtype, DTypeKind kind);

struct FloatInfo {
  int bits;
  /// The distance from 1 to the next float.
  double eps;
  double min;
  double max;
  double smallest_normal;
};
/// Of a complex type, that of its parts.
FloatInfo finfo(DType dtype, Location where = Location::current());

struct IntegerInfo {
  int bits;
  std::int64_t min;
  std::uint64_t max;
};
/// The width and the range of an integer type.
IntegerInfo iinfo(DType dtype, Location where = Location::current());

}  // namespace adjoin
