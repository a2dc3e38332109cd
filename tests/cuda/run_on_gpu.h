// The tests run on the simulator, unless ADJOIN_TEST_GPU is set.
#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "driver/compile.h"

namespace adjoin::testing {

/// What the simulator has counted (simulator/device.h). Nothing on a real GPU.
std::optional<long> simulated(const char* kind);

/// Between them they take small programs down every path that large ones would.
const std::vector<gpu::Tuning>& tunings();

/// Compiles and runs it. With `has_resident_scalars`, those too are given in the GPU's memory.
ir::Tensors run_on_gpu(const ir::Function& function, const ir::Tensors& arguments,
                       const gpu::Tuning& tuning = {}, bool has_resident_scalars = false);

}  // namespace adjoin::testing
