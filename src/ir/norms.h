// The hints (opcode.h) from which a norm gets its derivatives.
//
// At zero a norm has slope 0, so the chain rule would give f(norm(v)) no curvature there, whatever
// f is. Its second derivatives are made NaN instead, and autodiff/kinks.h gives its square the
// true ones.
#pragma once

#include "ir/expr.h"

namespace adjoin::ir {

/// Whether the norm is zero. The test is marked `at_a_kink`, so reverse mode need not save its
/// outcome.
Expr is_at_tip(Expr norm);

/// `root * unit`, both constants, with the derivatives of sqrt(squares * unit). `squares` is a sum
/// of `scaled_square`s, each with the scale 1 / `unit`.
Expr root_of_squares(Expr squares, Expr unit, Expr root);

}  // namespace adjoin::ir
