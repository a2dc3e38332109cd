// Spreads a nest of independent loops over the whole GPU.
//
// Iterations that add to the same place are dealt out among chunks, whose number depends on sizes
// alone. Each chunk has its own totals and its own copy of each such accumulator, and a further
// kernel adds those up in a fixed order. Where the copies would be too large, adds are atomic,
// and those of floats are in fixed point (integer_sums.h).
#pragma once

#include "loops/gpu/kernel_writer.h"

namespace adjoin::gpu {

/// `host` has the host's copies of the loop's counts and arrays. `import` binds, within a kernel,
/// all that the loop uses from outside. Each result is stored in its cell. `uncleared` are those of
/// its contended accumulators that stand for zeros, but have not been filled with them.
void spread(ir::Builder& builder, Mapping& mapping, const ir::Op& loop, const ir::Cloner& host,
            const std::function<void(KernelWriter&)>& import, const ir::Values& cells,
            const ir::Values& uncleared);

}  // namespace adjoin::gpu
