// Runs a long loop of updates at computed places, such as `x.at[indices].set(v)`, on many threads.
// Needs buffers.
//
// It goes in rounds. Each iteration that has yet to run claims its place, with an atomic maximum
// that favours the earliest, and then all the winners run at once. So each element is updated in
// the loop's own order. Blelloch and others call this deterministic reservations.
//
// There is a round for each repeat of an index. Once the rounds have taken as long as the whole
// loop would on one thread, the rest does run on one thread.
#pragma once

#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

ir::Function scatter_in_rounds(const ir::Function& function, const Tuning& tuning);

}  // namespace adjoin::gpu
