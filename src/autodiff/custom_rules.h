// Adapts a rule that the user gave for all parameters to the subset that is asked for.
#pragma once

#include "autodiff/derivative.h"
#include "ir/builder.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// Throws TraceError if the call's rule cannot give what is requested.
void check_rule(const ir::Op& call, const DerivativeRequest& request);

/// Whether the callee's `jvp` rule uses the tangents only in ways that can be seen to be linear.
bool has_linear_jvp_rule(const ir::Function& callee);
/// Throws TraceError unless the call's rule, of either kind, can be transposed.
void require_linear_rule(const ir::Op& call);

/// Turns a request for the function's derivative into one for the derivative of its `jvp` rule in
/// its tangents. The two are equal if the rule is linear, and the second has no work for tangents
/// that were not requested. An argument of the value `filler` is added to `arguments` for each
/// tangent.
DerivativeRequest in_terms_of_jvp_rule(ir::Builder& builder, const ir::Function& callee,
                                       const DerivativeRequest& request, ir::Values& arguments,
                                       double filler = 1);

/// A thunk applies a `backward` rule to a subset of its parameters and results. This one has the
/// signature (`thunk_arguments`..., cotangents of the requested results) -> (cotangents of the
/// requested parameters).
const ir::Function& backward_thunk(ir::Derivations& derivations, const ir::Function& callee,
                                   const DerivativeRequest& request);
/// The transpose of that thunk: (`thunk_arguments`..., tangents of the requested parameters) ->
/// (tangents of the requested results).
const ir::Function& forward_thunk(ir::Derivations& derivations, const ir::Function& callee,
                                  const DerivativeRequest& request);

/// The sizes, captures and residuals that both thunks take first. They come from the arguments and
/// results of a call of the `forward` rule.
ir::Values thunk_arguments(const ir::Function& callee, const ir::Values& arguments,
                           const ir::Values& forward_results);

}  // namespace adjoin::autodiff
