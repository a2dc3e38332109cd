#include "driver/compile.h"

#include "backend/cpu/code_cache.h"
#include "backend/cuda/executable.h"
#include "cuda/solver.h"
#include "driver/runner.h"

namespace adjoin::driver {

std::shared_ptr<const cpu::Executable> compile(const ir::Function& function, const Donated& donated,
                                               int threads) {
  const Permit permit(Work::lengthy);
  std::optional<cpu::CacheEntry> entry;
  if (const auto cache = FileCache::from_environment();
      cache && !are_passes_watched() && !is_perf_on())
    entry.emplace(*cache, function, donated);
  std::optional<cpu::Program> program = entry ? entry->load() : std::nullopt;
  if (!program) {
    program =
        cpu::generate_program(expand_math(plan_for_cpu(function, donated)), threads, text_dumper());
    if (entry) entry->store(*program);
  }
  return std::make_shared<const cpu::Executable>(std::move(*program));
}

std::shared_ptr<const cuda::Executable> compile_for_gpu(const ir::Function& function,
                                                        GpuOptions options, Location where) {
  const cuda::Session session(where);
  const Permit permit(Work::lengthy);
  options.tuning.has_solver = cuda::has_solver;
  const auto cache = are_passes_watched() ? std::nullopt : FileCache::from_environment();
  return std::make_shared<const cuda::Executable>(
      session, cuda::generate_program(expand_math(plan_for_gpu(function, options)),
                                      {session.gpu().capability,
                                       session.gpu().driver_version >= cuda::driver_for_cuda_13},
                                      "kernel", text_dumper(), cache));
}

}  // namespace adjoin::driver
