// Which loops `simplify` unrolls: the short ones, so that small arrays become scalars.
#pragma once

#include "ir/loop.h"

namespace adjoin::passes {

/// Whether an output is a max or min of floats. Taken in parts, it would not share a tie's
/// derivative equally.
bool has_float_extremum(const ir::Loop& loop);

bool should_unroll(const ir::Op& loop, std::int64_t count);

}  // namespace adjoin::passes
