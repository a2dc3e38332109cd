// Matrix products as scalar loops.
#pragma once

#include "ir/builder.h"

namespace adjoin::passes {

ir::Value* lower_dot(ir::Builder& builder, const ir::DotAttributes& dot, const ir::Values& operands,
                     const ir::Type& result);

/// Emits a guarded dot as an unguarded one, and then a loop that recomputes with the guards each
/// element that came out as NaN.
ir::Value* guard_dot_afterwards(ir::Builder& builder, const ir::DotAttributes& dot,
                                const ir::Values& operands);

}  // namespace adjoin::passes
