#pragma once

#include "adjoin/array.h"

namespace adjoin::library {

/// `ndtri(p)` for scalars of f32 or f64, from 2p - 1 and min(p, 1 - p), since rounding would lose
/// each of these from the other. Its derivative is not accurate.
Array normal_quantile(const Array& centred, const Array& tail);

}  // namespace adjoin::library
