// Makes a loop add to an f64 copy of an f32 accumulator, if one element may get too many terms.
// Needs buffers.
//
//   for i: acc[k[i]] += x[i]   =>   wide = zeros of f64;  for i: wide[k[i]] += x[i];  acc += wide
//
// It handles what `block_sums` cannot: scatters into large arrays, loops that run in order, nests
// of short loops, and the totals of very many blocks. Where the lengths are known only at run time
// and the copy is large, a branch chooses between the two forms.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Whether `widen_sums` might change the function.
bool has_f32_accumulators(const ir::Function& function);

ir::Function widen_sums(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
