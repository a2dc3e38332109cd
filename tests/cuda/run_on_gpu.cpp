#include "cuda/run_on_gpu.h"

#include <dlfcn.h>

#include "backend/cuda/executable.h"

namespace adjoin::testing {
namespace {

/// Loaded before any test runs, so that the library finds it under the driver's name.
void* const simulator = [] {
  if (std::getenv("ADJOIN_TEST_GPU")) return static_cast<void*>(nullptr);
  void* library = dlopen(ADJOIN_SIMULATOR, RTLD_NOW);
  invariant(library != nullptr, "the simulator cannot be loaded");
  return library;
}();

}  // namespace

std::optional<long> simulated(const char* kind) {
  if (!simulator) return std::nullopt;
  return reinterpret_cast<long (*)(const char*)>(dlsym(simulator, "simulator_count"))(kind);
}

const std::vector<gpu::Tuning>& tunings() {
  static const std::vector<gpu::Tuning> all = {
      {},
      {.launch_cost = 0, .team = 1, .most_threads = 3, .saturating_threads = 1},
      {.team = 32},
      {.launch_cost = 0, .team = 32, .most_threads = 64},
      {.team = 64},
      {.launch_cost = 0, .team = 64, .prefers_atomics = true},
      {.launch_cost = 0, .saturating_threads = 1, .fewest_solver_rows = 1}};
  return all;
}

ir::Tensors run_on_gpu(const ir::Function& function, const ir::Tensors& arguments,
                       const gpu::Tuning& tuning, bool has_resident_scalars) {
  const cuda::Session session({});
  driver::GpuOptions options{.tuning = tuning};
  std::vector<cuda::Argument> given(arguments.begin(), arguments.end());
  for (std::size_t k = 0; k < arguments.size() && has_resident_scalars; ++k) {
    if (arguments[k].rank() > 0) continue;
    options.resident.push_back(k);
    given[k] = cuda::upload(session, arguments[k]);
  }
  ir::Tensors results;
  for (const cuda::DeviceTensor& result :
       (*driver::compile_for_gpu(function, options, {}))(given, {}))
    results.push_back(cuda::download(session, result));
  return results;
}

}  // namespace adjoin::testing
