// Forward mode that computes only the partial derivatives that can be non-zero, and needs no seeds.
//
// It applies to loops of constant length whose indices do not depend on the arguments, as in
// collocation, stencils and meshes. The tangent of a scalar in such a loop is a short list of
// *terms*. A term is a *slope*, which is a partial derivative that the code computes, and the
// Jacobian's column that the slope belongs to in each iteration, which is known at compile time. In
//
//   for i:  y[i] = x[i] * sin(x[i + 1])
//
// y[i] has two: sin(x[i + 1]) in columns 0, 1, 2..., and x[i] * cos(x[i + 1]) in columns 1, 2, 3...
// So loops stay loops, and their bodies do only the work of straight-line sparse code.
//
// The tangent of an array is only a compile-time table of where its slopes are kept (slopes.h).
// Reshaping, joining and scattering therefore cost nothing when the code runs.
#pragma once

#include <optional>

#include "ir/ir.h"
#include "sparsity/pattern.h"

namespace adjoin::sparsity {

/// Which entries of a Jacobian are wanted, and where in the result.
struct Destinations {
  Pattern pattern;
  /// For each entry of the pattern, its position in the result.
  std::vector<std::int32_t> positions;
  /// If set, an entry above the diagonal is taken from its mirror image below it.
  bool is_symmetric = false;
};

/// Unrolls short loops and inlines calls, so that `differentiate_directly` applies to more
/// functions.
ir::Function unroll_and_inline(const ir::Function& function);

/// `function` must be optimised and give a vector, which is differentiated with respect to its
/// first parameter. The new function has the same parameters and gives the entries. Nothing if the
/// method does not apply.
std::optional<ir::Function> differentiate_directly(const ir::Function& function,
                                                   const Destinations& destinations,
                                                   Location where);

}  // namespace adjoin::sparsity
