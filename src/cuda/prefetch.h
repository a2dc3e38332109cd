// Takes a loader's batches to the GPU ahead of time, while kernels run.
#pragma once

#include "cuda/memory.h"

namespace adjoin::cuda {

/// Copies through pinned memory on the copy stream, and waits for that stream alone.
DeviceTensors prefetch(const runtime::Tensors& tensors, Location where);

/// A callback whose first few results are already on the GPU calls `offer_results` just before it
/// returns. The GPU program that called it takes those results, and uploads only the others.
void offer_results(const runtime::Callback* from, DeviceTensors results);
DeviceTensors take_offered_results(const runtime::Callback* from);

}  // namespace adjoin::cuda
