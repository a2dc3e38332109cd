#pragma once

#include "adjoin/array.h"

namespace adjoin::library {

/// `max` with the axes kept, where an empty axis gives the lowest value.  It has no derivative.
Array largest_or_lowest(const Array& x, const Axes& axes);

}  // namespace adjoin::library
