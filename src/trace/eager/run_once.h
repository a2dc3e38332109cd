// Runs what is traced outside `jit`.
#pragma once

#include "cuda/memory.h"
#include "ir/ir.h"

namespace adjoin::trace {

/// The code is kept for later functions that differ only in their data and sizes (program.h).
ir::Tensors run_once(const ir::Function& function, const ir::Tensors& arguments = {});
/// Always compiles. The function's parameters are the arrays that are on the GPU.
cuda::DeviceTensors run_once_on_gpu(const ir::Function& function,
                                    std::vector<cuda::Argument> arguments);

}  // namespace adjoin::trace
