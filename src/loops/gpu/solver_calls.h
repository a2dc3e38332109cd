// Large factorisations and solves, as the host's calls of cuSOLVER with kernels around them.
//
// The `routine_into` that is left works in place: its first result already holds its last operand.
// Its pivots are cuSOLVER's, which count from 1 and are packed two to an element.
#pragma once

#include "ir/builder.h"

namespace adjoin::gpu {

bool has_solver_call(const ir::RoutineAttributes& routine);

/// `operands` are those of a `routine_into`.
void call_solver(ir::Builder& builder, const ir::RoutineAttributes& routine,
                 const ir::Values& operands);

}  // namespace adjoin::gpu
