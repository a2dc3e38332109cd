// The derivatives of callees. Each is made once for a subset of parameters and results, and stays
// generic: a call of it passes on the substitution of the call that it comes from.
#pragma once

#include "autodiff/derivative.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// It has the signature that `forward_derivative` gives. But here and in `backward_function`, the
/// derivative of a half is an f32 (`ops::derivative_type`). A reference's tangent is another
/// reference.
const ir::Function& forward_function(ir::Derivations& derivations, const ir::Function& callee,
                                     const DerivativeRequest& request);

/// An array parameter's cotangent is usually added to an accumulator of its own type, which the
/// caller passes. These are the exceptions.
struct ArrayCotangents {
  Positions returned;
  Positions in_f64;
};

/// It takes the callee's parameters that are `is_needed_in_reverse`, and a cotangent for each
/// requested result. Then, for each requested parameter, it takes:
///   - for an array, an accumulator for its cotangent;
///   - for an accumulator, the cotangent of the array that it is closed into;
///   - for a tape, its length and then the cotangent of the array that it is closed into.
/// It gives the cotangents of the scalars, and of the arrays that are `returned`.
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
