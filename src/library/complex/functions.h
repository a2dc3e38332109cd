// Complex arithmetic and maths on the two parts, with the branch cuts and special values of C99.
//
// None has a derivative rule. Each side of each choice is an analytic formula, and no kink such as
// `abs` is used on the way, so differentiating the steps is right on the axes too.
#pragma once

#include "library/compose.h"

namespace adjoin::complex_math {

/// x + iy
struct Parts {
  Array x;
  Array y;
};

/// Promotes the operands to one complex type, and applies `f` as one program.
Array apply(const Array& z, Parts (*f)(const Parts&));
Array apply(const Array& a, const Array& b, Parts (*f)(const Parts&, const Parts&));

Parts product(const Parts& a, const Parts& b);
Parts quotient(const Parts& a, const Parts& b);
Parts power(const Parts& base, const Parts& exponent);

Parts sign(const Parts& z);
Parts sqrt(const Parts& z);
Parts exp(const Parts& z);
Parts expm1(const Parts& z);
Parts log(const Parts& z);
Parts log1p(const Parts& z);
Parts log2(const Parts& z);
Parts log10(const Parts& z);
Parts sin(const Parts& z);
Parts cos(const Parts& z);
Parts tan(const Parts& z);
Parts sinh(const Parts& z);
Parts cosh(const Parts& z);
Parts tanh(const Parts& z);
Parts asin(const Parts& z);
Parts acos(const Parts& z);
Parts atan(const Parts& z);
Parts asinh(const Parts& z);
Parts acosh(const Parts& z);
Parts atanh(const Parts& z);

}  // namespace adjoin::complex_math
