// Strip mining: a loop without state becomes a loop over strips of a fixed length, and one for the
// rest.
#pragma once

#include "ir/cloner.h"

namespace adjoin::passes {

/// False for a max or min of floats, whose derivative would no longer be shared equally among ties.
bool can_strip_mine(const ir::Op& loop);

/// Gives the loop's results. `copies` is the pass that has reached it.
ir::Values strip_mine(ir::Builder& builder, ir::Cloner& copies, const ir::Op& loop,
                      std::int64_t length);

}  // namespace adjoin::passes
