// Recursive checkpointing: a loop whose reverse keeps O(log n) states and takes O(n log n) time,
// for any n.
//
// run(level) takes up to 16 * 2^level steps by calling run(level - 1) twice. It is a checkpoint, so
// its reverse recomputes the middle state and then reverses each half. The loop itself runs levels
// 0, 1, 2, ... until its condition fails, and so never needs to know its length.
#pragma once

#include "trace/tracer.h"

namespace adjoin::trace {

/// Runs `step` on a state whose first value, a bool, says whether to go on. Gives the final state.
ir::Values emit_bisected_loop(Trace& trace, const ir::Values& initial,
                              const ir::Builder::Body& step);

}  // namespace adjoin::trace
