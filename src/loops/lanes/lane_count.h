// How many iterations of a loop run at once.
#pragma once

#include "loops/lanes/lane_analysis.h"
#include "support/machine.h"

namespace adjoin::loops {

/// `private_bytes` is the size of the buffers of which each lane needs its own copy.
int choose_lanes(const ir::Op& loop, const LaneAnalysis& analysis, double private_bytes,
                 const Machine& machine);

}  // namespace adjoin::loops
