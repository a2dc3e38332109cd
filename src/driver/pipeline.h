// The order of the passes, from a traced function to its derivative or its machine code.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "autodiff/reverse/reverse.h"
#include "backend/cpu/executable.h"
#include "backend/cpu/target.h"
#include "ir/ir.h"
#include "loops/gpu/offload.h"

namespace adjoin::cuda {
class Executable;
}

namespace adjoin::standalone {
/// Its loops are written with the library, which lies above this folder.
ir::Function expand_routines(const ir::Function& function);
}  // namespace adjoin::standalone

namespace adjoin::driver {

/// Whether arrays are still values, or have been given buffers.
enum class Stage : std::uint8_t { values, buffers, either };

struct Pass {
  std::string_view name;
  std::string_view summary;
  Stage needs;
  ir::Function (*run)(const ir::Function&);
};

/// Every pass that can be run by name.
std::span<const Pass> named_passes();

/// Runs one pass. With ADJOIN_VERIFY=1 it verifies the result, and with ADJOIN_DUMP=1 it also
/// prints it to standard error with the time taken.
ir::Function run_pass(const Pass& pass, const ir::Function& function);

/// Lowers to scalar loops, simplifies and fuses.
ir::Function optimise(const ir::Function& function);

/// `optimise`, and what an earlier derivative in it has left for the next (autodiff/masks.h).
ir::Function prepare_for_derivative(const ir::Function& function);

/// The transforms of the same names, on any function, with results that are ready to use.
ir::Function differentiate_forward(const ir::Function& function,
                                   const autodiff::DerivativeRequest& request);
autodiff::ReverseDerivative differentiate_reverse(const ir::Function& function,
                                                  const autodiff::DerivativeRequest& request);

/// The positions of the parameters whose memory a call may take.
using Donated = std::vector<std::size_t>;

/// Everything before the back end: `optimise`, then buffers, lanes and threads.
ir::Function plan_for_cpu(const ir::Function& function, const Donated& donated = {});

/// The same for code that calls no library but libm and perhaps BLAS, with its maths expanded.
ir::Function plan_standalone(const ir::Function& function, const cpu::Target& target,
                             bool uses_blas, ir::Function (*expand_routines)(const ir::Function&));

/// Array constants become hidden arguments, which the result keeps.
std::shared_ptr<const cpu::Executable> compile(const ir::Function& function,
                                               const Donated& donated = {});

struct GpuOptions {
  Donated donated;
  gpu::Resident resident;
  gpu::Tuning tuning;
};

/// `optimise`, buffers, and then kernels and the host's part (loops/gpu/offload.h).
ir::Function plan_for_gpu(const ir::Function& function, const GpuOptions& options);
/// Such a plan with its maths expanded, as the back end takes it.
ir::Function expand_for_gpu(const ir::Function& plan);
/// Throws DeviceError if there is no GPU.
std::shared_ptr<const cuda::Executable> compile_for_gpu(const ir::Function& function,
                                                        const GpuOptions& options, Location where);

}  // namespace adjoin::driver
