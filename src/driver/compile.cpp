#include "driver/compile.h"

#include "backend/cpu/code_cache.h"
#include "backend/cuda/executable.h"
#include "cuda/solver.h"
#include "driver/runner.h"
#include "ir/analysis/queries.h"
#include "runtime/compile_stage.h"
#include "support/perf.h"

namespace adjoin::driver {

namespace {

std::shared_ptr<const cpu::Executable> load_or_compile(const ir::Function& function,
                                                       cpu::CodeOptions options,
                                                       const Donated& donated,
                                                       cpu::Executable::Compile with_lines) {
  const Permit permit(Work::lengthy);
  const runtime::CompileProgress progress(ir::first_line(function));
  const runtime::CompileStage stage("inlining and the cache");
  options.has_lines |= is_perf_on();
  std::optional<cpu::CacheEntry> entry;
  if (const auto cache = FileCache::from_environment();
      cache && !are_passes_watched() && !options.has_lines)
    entry.emplace(*cache, function, donated, options.is_literal);
  std::optional<cpu::Program> program = entry ? entry->load() : std::nullopt;
  if (!program) {
    program =
        cpu::generate_program(options.is_literal ? plan_literally(function)
                                                 : expand_math(plan_for_cpu(function, donated)),
                              options, text_dumper());
    if (entry) entry->store(*program);
  }
  if (options.has_lines) with_lines = nullptr;
  return std::make_shared<const cpu::Executable>(std::move(*program), std::move(with_lines));
}

}  // namespace

std::shared_ptr<const cpu::Executable> compile(const ir::Function& function, const Donated& donated,
                                               int threads) {
  return compile_with(function, {threads, runtime::is_profiling()}, donated);
}

std::shared_ptr<const cpu::Executable> compile_for_profiles(
    const std::shared_ptr<const ir::Function>& function, const Donated& donated, int threads) {
  return load_or_compile(*function, {threads, runtime::is_profiling()}, donated,
                         [=] { return compile_with(*function, {threads, true}, donated); });
}

std::shared_ptr<const cpu::Executable> compile_with(const ir::Function& function,
                                                    cpu::CodeOptions options,
                                                    const Donated& donated) {
  return load_or_compile(function, options, donated, nullptr);
}

std::shared_ptr<const cuda::Executable> compile_for_gpu(const ir::Function& function,
                                                        GpuOptions options, Location where) {
  const cuda::Session session(where);
  const Permit permit(Work::lengthy);
  const runtime::CompileProgress progress(where);
  const runtime::CompileStage stage("LLVM");
  options.tuning.has_solver = cuda::has_solver;
  const auto cache = are_passes_watched() ? std::nullopt : FileCache::from_environment();
  return std::make_shared<const cuda::Executable>(
      session, cuda::generate_program(expand_math(plan_for_gpu(function, options)),
                                      {session.gpu().capability,
                                       session.gpu().driver_version >= cuda::driver_for_cuda_13},
                                      "kernel", text_dumper(), cache));
}

}  // namespace adjoin::driver
