// Runs what is traced outside `jit`.
#pragma once

#include "cuda/memory.h"
#include "ir/ir.h"

namespace adjoin::trace {

/// Runs a function that has no parameters: on the interpreter, unless it is so much work that
/// compiling it pays. The code is kept for later functions that differ only in their data.
ir::Tensors run_once(const ir::Function& function);
/// Always compiles. The function's parameters are the arrays that are on the GPU.
cuda::DeviceTensors run_once_on_gpu(const ir::Function& function,
                                    std::vector<cuda::Argument> arguments);

}  // namespace adjoin::trace
