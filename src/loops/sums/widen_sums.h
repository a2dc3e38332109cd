// Gives a loop an f64 copy of each f32 accumulator to one element of which it may add too many
// terms.
//
// It takes what `block_sums` leaves: scatters into large arrays, loops that run in order, nests of
// short loops, and the totals of very many blocks. Where the lengths are known only at run time and
// the copy is large, a branch chooses between the two forms.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Whether there is anything that it might change.
bool has_f32_accumulators(const ir::Function& function);

ir::Function widen_sums(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
