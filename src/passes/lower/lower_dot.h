// Matrix products as scalar loops.
#pragma once

#include "ir/builder.h"

namespace adjoin::passes {

ir::Value* lower_dot(ir::Builder& builder, const ir::DotAttributes& dot, const ir::Values& operands,
                     const ir::Type& result);

/// The dot without its guards, and a loop that computes each NaN in that again with them.
ir::Value* guard_dot_afterwards(ir::Builder& builder, const ir::DotAttributes& dot,
                                const ir::Values& operands);

}  // namespace adjoin::passes
