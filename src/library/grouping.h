#pragma once

#include "adjoin/array.h"

namespace adjoin::library {

/// For each element of a vector of i64, the position of the first that equals it. It takes time in
/// proportion to their number, however large they are.
Array first_occurrences(const Array& keys);

}  // namespace adjoin::library
