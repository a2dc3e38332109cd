#pragma once

#include "adjoin/array.h"

namespace adjoin::library {

/// For each element of a vector of i64, the position of the first element that equals it. The time
/// is linear in the vector's length, whatever its values.
Array first_occurrences(const Array& keys);

}  // namespace adjoin::library
