// Special functions, element-wise. They keep their relative accuracy in the tails.
#pragma once

#include "adjoin/array.h"

namespace adjoin {

/// 1 - erf(x).
Array erfc(const Operand& x);
/// The standard normal distribution function.
Array ndtr(const Operand& x);
/// The inverse of `ndtr`. NaN outside [0, 1].
Array ndtri(const Operand& p);
/// log(abs(gamma(x))).
Array lgamma(const Operand& x);
/// The derivative of `lgamma`. NaN at the negative integers.
Array digamma(const Operand& x);

}  // namespace adjoin
