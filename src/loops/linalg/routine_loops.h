// Cholesky, LU, their solves and QR as loops on buffers, in place of LAPACK's routines.
//
// They run well in SIMD lanes across a batch of matrices. For one matrix, their innermost loops
// walk along memory, and can have the lanes themselves.
#pragma once

#include "ir/builder.h"

namespace adjoin::loops {

bool has_loops(const ir::RoutineAttributes& routine);

/// `operands` are those of a `routine_into`.
void emit_routine_loops(ir::Builder& builder, const ir::RoutineAttributes& routine,
                        const ir::Values& operands);

}  // namespace adjoin::loops
