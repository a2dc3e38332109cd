// Joins neighbouring element-wise nests of one shape that have nothing to do with each other, so
// that they take one launch. Needs buffers.
#pragma once

#include "ir/ir.h"

namespace adjoin::gpu {

bool merge_kernels(ir::Function& function);

}  // namespace adjoin::gpu
