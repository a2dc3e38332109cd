// The tangents of a call that has a custom rule, for probes (probes.h). A rule for reverse mode may
// give none, as when it is a callback. A probe need not be exact, so it then takes a difference.
#pragma once

#include "autodiff/derivative.h"
#include "ir/builder.h"

namespace adjoin::autodiff {

struct Call {
  ir::CallAttributes attributes;
  ir::Values arguments;
  ir::Types result_types;
};

/// Takes a tangent for each requested parameter, and gives one for each requested result.
ir::Values tangents_of_call(ir::Builder& builder, const Call& call,
                            const DerivativeRequest& request, const ir::Values& tangents);

}  // namespace adjoin::autodiff
