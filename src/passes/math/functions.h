// Each function emits the code for one scalar f32 or f64 op.
//
// Every polynomial here is a minimax fit, found by Remez exchange in 60-digit arithmetic (mpmath)
// and weighted so as to bound the relative error of the function that uses it. Where the interval
// starts at zero, the low coefficients were rounded one at a time and the others fitted again.
#pragma once

#include "ir/expr.h"

namespace adjoin::passes::math {

using ir::Expr;

Expr exp(Expr x);
/// e^(x + tail), where `tail` is about an ulp of x at most.
Expr exp_of_sum(Expr x, Expr tail);
Expr expm1(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr erf(Expr x);

Expr log(Expr x);
Expr log1p(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);
Expr pow(Expr x, Expr y);

Expr cbrt(Expr x);
Expr hypot(Expr x, Expr y);
/// With the sign of y.
Expr remainder(Expr x, Expr y);

Expr asin(Expr x);
Expr acos(Expr x);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);

Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);
/// sin(a + quarter_turns * pi / 2), for an `a` that is not huge.
Expr turned_sin(Expr a, int quarter_turns);
/// As `turned_sin`, for an f64 of 2^16 or more.
Expr huge_sin(Expr a, int quarter_turns);

}  // namespace adjoin::passes::math
