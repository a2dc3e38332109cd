#pragma once

#include "adjoin/reductions.h"

namespace adjoin::library {

/// `max` with the axes kept, where an empty axis gives the lowest value. It has no derivative.
Array largest_or_lowest(const Array& x, const Axes& axes);

/// `max` or `min`, where an empty axis gives the lowest or the highest value.
Array extreme_or_identity(const Array& x, const Axes& axes, KeepDims keep, bool is_max);

}  // namespace adjoin::library
