// The order of the passes, from a traced function to the IR that a back end takes.
#pragma once

#include <mutex>

#include "driver/passes.h"
#include "support/fork_gate.h"

namespace adjoin::driver {

/// The positions of the parameters whose memory a call may take.
using Donated = std::vector<std::size_t>;

struct GpuOptions {
  Donated donated;
  gpu::Resident resident;
  gpu::Tuning tuning;
};

/// Lowers to scalar loops, inlines, simplifies and fuses. The result can still be differentiated.
ir::Function optimise(const ir::Function& function);

// Each plan is specialised and optimised, and has buffers and a schedule.
ir::Function plan_for_cpu(const ir::Function& function, const Donated& donated = {});
/// For code that calls nothing but libm and perhaps BLAS. Its maths is already expanded.
ir::Function plan_standalone(const ir::Function& function, const cpu::Target& target,
                             bool has_blas);
ir::Function plan_for_gpu(const ir::Function& function, const GpuOptions& options);

/// Rewrites the few ops for which `plan_literally` could not match the interpreter.
void prepare_for_literal_plan(ir::Function& function);
/// A plan with no optimisation, whose results have the very bits that the interpreter's have. The
/// function must be prepared, and have no call or convolution.
ir::Function plan_literally(const ir::Function& function);

/// A plan for the CPU or a GPU with its maths expanded, as the back end takes it.
ir::Function expand_math(const ir::Function& plan);

/// To be held while functions are added to the modules that `function` calls into, since a pullback
/// shares those among threads.
std::unique_lock<ForkSafe<std::recursive_mutex, Work::lengthy>> lock_modules(
    const ir::Function& function);

}  // namespace adjoin::driver
