// The derivatives of callees. Each is made once for a subset of parameters and results, and stays
// generic: a call of it passes on the substitution of the call that it comes from.
#pragma once

#include "autodiff/derivative.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// With the signature of `forward_derivative`, but that here and below a derivative has its
/// `ops::derivative_type`. A reference's tangent is another reference.
const ir::Function& forward_function(ir::Derivations& derivations, const ir::Function& callee,
                                     const DerivativeRequest& request);

/// The array parameters whose cotangents are not added to an accumulator of the usual type.
struct ArrayCotangents {
  Positions returned;
  Positions in_f64;
};

/// Takes the parameters that it needs, a cotangent for each requested result, and then for each
/// requested parameter: an accumulator if it is an array; the closed array's cotangent if it is an
/// accumulator; that and, before it, its length if it is a tape. Gives the cotangents of the
/// scalars, and of the arrays that are `returned`, which have no accumulator.
const ir::Function& backward_function(ir::Derivations& derivations, const ir::Function& callee,
                                      const DerivativeRequest& request,
                                      const ArrayCotangents& arrays);
bool is_needed_in_reverse(const ir::Function& callee, std::size_t position,
                          const ir::Value* argument);

/// The reverse derivative of a function, with more functions to come from `derivations`.
struct ReverseDerivative;
ReverseDerivative reverse_derivative(const ir::Function& function, const DerivativeRequest& request,
                                     ir::Derivations& derivations);

}  // namespace adjoin::autodiff
