// Matrix products as scalar loops.
#pragma once

#include "ir/builder.h"

namespace adjoin::passes {

ir::Value* lower_dot(ir::Builder& builder, const ir::DotAttributes& dot, const ir::Values& operands,
                     const ir::Type& result);

/// Lowers each dot that passes the test.
ir::Function lower_dots(const ir::Function& function,
                        const std::function<bool(const ir::Op&)>& is_chosen);

/// Whether the dot is of a vector and a matrix too large for the cache, whose columns it walks
/// down.
bool is_better_by_rows(const ir::DotAttributes& dot, const ir::Values& operands);
/// Such a dot as a sum of multiples of the matrix's rows, which reads it in the order of its
/// memory.
ir::Value* lower_dot_by_rows(ir::Builder& builder, const ir::DotAttributes& dot,
                             const ir::Values& operands, const ir::Type& result);

/// Emits a guarded dot as an unguarded one, and then a loop that recomputes with the guards each
/// element that came out as NaN.
ir::Value* guard_dot_afterwards(ir::Builder& builder, const ir::DotAttributes& dot,
                                const ir::Values& operands);

}  // namespace adjoin::passes
