// Sums of squares that neither overflow nor underflow on the way to a norm or a deviation.
#pragma once

#include "adjoin/reductions.h"
#include "library/compose.h"

namespace adjoin::library {

/// The standard deviation and the variance of f32 or f64, with `freedom` degrees of freedom.
Array deviation(const Array& x, const Axes& axes, KeepDims keep, const Array& freedom);
Array variance(const Array& x, const Axes& axes, KeepDims keep, const Array& freedom);

/// The norm of all the arrays' elements together, in f64.
Array joint_norm(const Leaves& arrays);

}  // namespace adjoin::library
