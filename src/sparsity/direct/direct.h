// Forward mode that computes only the partial derivatives that can be non-zero, and needs no seeds.
//
// It suits functions made of loops of constant length whose positions do not depend on the
// arguments, as collocation, stencils and meshes are. The tangent of a scalar in such a loop is a
// short list of terms. Each is a slope, which the code computes, and the column that it belongs to
// in each iteration, which is known now. In
//
//   for i:  y[i] = x[i] * sin(x[i + 1])
//
// y[i] has two: sin(x[i + 1]) in columns 0, 1, 2..., and x[i] * cos(x[i + 1]) in columns 1, 2, 3...
// So loops stay loops, with the work of straight-line sparse code in their bodies.
//
// The tangent of an array only says where its slopes are kept (slopes.h). Reshaping, joining and
// scattering therefore cost nothing when the code runs.
#pragma once

#include <optional>

#include "ir/ir.h"
#include "sparsity/pattern.h"

namespace adjoin::sparsity {

/// Which entries of a Jacobian are wanted, and where in the result.
struct Destinations {
  Pattern pattern;
  /// For each entry of the pattern.
  std::vector<std::int32_t> positions;
  /// An entry is taken from the lower triangle, whichever it lies in.
  bool is_symmetric = false;
};

/// Unrolls short loops and inlines calls, so that more functions suit `differentiate_directly`.
ir::Function straighten(const ir::Function& function);

/// `function` is optimised, and gives a vector that is differentiated in its first parameter. The
/// result has the same parameters and gives the entries. Nothing if the function does not suit.
std::optional<ir::Function> differentiate_directly(const ir::Function& function,
                                                   const Destinations& destinations,
                                                   Location where);

}  // namespace adjoin::sparsity
