// Unrolls the loops, within SIMD lanes, that walk along each lane's own row. Their accesses then
// form runs (runs.h), so a square tile is moved in whole vectors. Needs lanes.
//
//   for i <lanes=8>: for j: y[i, j] = x[j, i]   =>   for i <lanes=8>: for t: y[i, 8t] = x[8t, i]
//                                                                            ...
//                                                                            y[i, 8t + 7] = ...
#pragma once

#include "loops/lanes/lane_analysis.h"
#include "support/machine.h"

namespace adjoin::loops {

/// Whether a scattered access, or a sum over lanes, moves to a neighbouring element in each
/// iteration of its loop.
bool walks_along_row(const ir::Op& access, const LaneAnalysis& lanes);

/// How many iterations of a loop within lanes make a tile, which is 1 for no tiles. The lanes are
/// `vectors` vectors of `native` each.
int tile_length(const ir::Op& loop, const LaneAnalysis& lanes, int native, int vectors);

ir::Function tile_transposes(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
