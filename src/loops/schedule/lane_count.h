// How many iterations of a loop run at once.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

/// `native` lanes make one vector, and each lane has so many bytes of private buffers.
int choose_lanes(const ir::Op& loop, int native, double private_bytes);

}  // namespace adjoin::loops
