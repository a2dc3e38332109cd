// A block with thousands of short sweeps, such as an unrolled loop gives, is left unfused. Its
// sweeps are then of a few kinds, each of which is compiled once (loops/schedule/share_nests.h),
// and their code and their arrays stay in the cache.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool is_short_sweep(const ir::Op& op);
bool has_too_many_sweeps(const ir::Block& block);

}  // namespace adjoin::passes
