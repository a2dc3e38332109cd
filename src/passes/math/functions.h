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
Expr tanh(Expr x);
Expr erf(Expr x);

Expr log(Expr x);
Expr log1p(Expr x);
/// (factor_high + factor_low) log x, for an f64. It is all but correctly rounded.
Expr scaled_log(Expr x, double factor_high, double factor_low);
Expr pow(Expr x, Expr y);

Expr sin(Expr x);
Expr cos(Expr x);
/// sin(a + quarter_turns * pi / 2), for an `a` that is not huge.
Expr turned_sin(Expr a, int quarter_turns);
/// As `turned_sin`, for an f64 of 2^16 or more.
Expr huge_sin(Expr a, int quarter_turns);

}  // namespace adjoin::passes::math
