// From a traced function to machine code.
#pragma once

#include <memory>

#include "backend/cpu/executable.h"
#include "driver/pipeline.h"

namespace adjoin::cuda {
class Executable;
}

namespace adjoin::driver {

/// It asks the compile cache first. Array constants become hidden arguments, which the result
/// keeps.
std::shared_ptr<const cpu::Executable> compile(const ir::Function& function,
                                               const Donated& donated = {}, int threads = 0);

/// Throws DeviceError at `where` if there is no GPU.
std::shared_ptr<const cuda::Executable> compile_for_gpu(const ir::Function& function,
                                                        GpuOptions options, Location where);

}  // namespace adjoin::driver
