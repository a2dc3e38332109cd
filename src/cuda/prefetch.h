// Takes a loader's batches to the GPU ahead of time, while kernels run.
#pragma once

#include "cuda/memory.h"

namespace adjoin::cuda {

/// Copies by way of pinned memory, on the stream for copies, and waits for that stream alone.
DeviceTensors prefetch(const runtime::Tensors& tensors, Location where);

/// A callback that has its first results on the GPU already offers them just before it returns. A
/// program on the GPU that has called it takes them, and uploads only the rest.
void offer_results(const runtime::Callback* from, DeviceTensors results);
DeviceTensors take_offered_results(const runtime::Callback* from);

}  // namespace adjoin::cuda
