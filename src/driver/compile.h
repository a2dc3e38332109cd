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

/// The same for a function that the result keeps, to compile it again if a profile is taken.
std::shared_ptr<const cpu::Executable> compile_for_profiles(
    const std::shared_ptr<const ir::Function>& function, const Donated& donated, int threads);
/// Literal code follows `plan_literally`.
std::shared_ptr<const cpu::Executable> compile_with(const ir::Function& function,
                                                    cpu::CodeOptions options,
                                                    const Donated& donated);

/// Throws DeviceError at `where` if there is no GPU.
std::shared_ptr<const cuda::Executable> compile_for_gpu(const ir::Function& function,
                                                        GpuOptions options, Location where);

}  // namespace adjoin::driver
