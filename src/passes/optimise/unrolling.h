// Which loops `simplify` unrolls: the short ones, so that small arrays become scalars.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool should_unroll(const ir::Op& loop, std::int64_t count);

}  // namespace adjoin::passes
