#pragma once

#include "adjoin/array.h"

namespace adjoin::special {

/// `ndtri(p)` for scalars of f32 or f64. It takes both 2p - 1 and min(p, 1 - p), since computing
/// either from the other would lose digits. Its derivative is not accurate.
Array normal_quantile(const Array& centred, const Array& tail);

/// `ndtr(x)` and exp(-x^2 / 2) for f32 or f64, at little more than the cost of `erf` in
/// f32. Their derivatives are not accurate.
std::pair<Array, Array> ndtr_and_bell(const Array& x);

}  // namespace adjoin::special
