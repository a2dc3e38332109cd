#pragma once

#include "library/compose.h"

namespace adjoin::fft {

enum class Direction : bool { forward, inverse };

/// The transform of a complex array along axes that are counted from the first, with no scaling.
Array transform(const Array& z, std::vector<int> axes, Direction direction);

/// The first n / 2 + 1 terms of the forward transform of a real array along its last axis.
Array transform_real(const Array& x);
/// The real array of length `n` with that many terms along the last axis, times n.
Array invert_to_real(const Array& half, const Size& n);

}  // namespace adjoin::fft
