// Finds which elements of a result can depend on which elements of a parameter, for any arguments.
//
// This is abstract interpretation: the function runs on facts (facts.h) and not on numbers.
// Whatever does not depend on the arguments, such as a loop's index and the positions computed from
// it, is simply evaluated. Where a condition or an index varies, all that it could choose is
// joined, and a loop whose length varies runs until its facts stop changing. Effects are not run.
//
// The input is a forward derivative, and the question is how its tangent depends on the seed. So
// the analysis needs no rules of differentiation: custom rules and `stop_gradient` have already
// been applied.
#pragma once

#include "ir/ir.h"
#include "sparsity/pattern.h"

namespace adjoin::sparsity {

struct Dependence {
  Pattern pattern;
  /// Whether any entry was left out because zero times anything was taken to be zero.
  bool relies_on_zeros = false;
};

/// The dependence of the function's only result on its last parameter, both vectors of constant
/// size. The function must be lowered to loops. Throws MemoryError, at `where`, past the limits in
/// pattern.h.
Dependence find_dependence(const ir::Function& function, Location where);

}  // namespace adjoin::sparsity
