// Adapts a rule that the user gave for all parameters to the subset that is asked for.
#pragma once

#include "autodiff/derivative.h"
#include "ir/builder.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// Throws TraceError if the call's rule cannot give what is requested.
void check_rule(const ir::Op& call, const DerivativeRequest& request);

/// Whether its `jvp` rule uses the tangents only in ways that can be seen to be linear.
bool has_linear_jvp_rule(const ir::Function& callee);
/// Throws TraceError unless the call's rule, of either kind, can be transposed.
void require_linear_rule(const ir::Op& call);

/// The positions of the requested tangents among a `jvp` rule's parameters and results. A linear
/// rule's derivative in those, in either mode, is the function's, and has no work for the others.
/// Each tangent is added to `arguments` as `filler`.
DerivativeRequest in_terms_of_jvp_rule(ir::Builder& builder, const ir::Function& callee,
                                       const DerivativeRequest& request, ir::Values& arguments,
                                       double filler = 1);

/// The subset thunks of a `backward` rule. Both take that rule's parameters up to the cotangents.
/// Then: (cotangents of the requested results) -> (those of the requested parameters)
const ir::Function& backward_thunk(ir::Derivations& derivations, const ir::Function& callee,
                                   const DerivativeRequest& request);
/// Then: (tangents of the requested parameters) -> (those of the requested results)
const ir::Function& forward_thunk(ir::Derivations& derivations, const ir::Function& callee,
                                  const DerivativeRequest& request);

/// Those leading arguments, from the arguments and results of a call of the `forward` rule.
ir::Values thunk_arguments(const ir::Function& callee, const ir::Values& arguments,
                           const ir::Values& forward_results);

}  // namespace adjoin::autodiff
