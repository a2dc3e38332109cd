// Loads a program's kernels, and launches them.
#pragma once

#include <atomic>

#include "backend/cuda/program.h"
#include "cuda/memory.h"

namespace adjoin::cuda {

struct LoadedKernel {
  const Kernel* kernel = nullptr;
  CUfunc_st* function = nullptr;
  /// The heap sizes that have been enough in earlier launches.
  mutable std::array<std::atomic<std::int64_t>, 2> heap_bytes = {};
};

/// The driver compiles the PTX for the GPU, and keeps the result in its own cache.
class LoadedProgram {
 public:
  LoadedProgram(const Session& session, const Program& program);

  const LoadedKernel& kernel(const ir::Op& op) const { return kernels_.at(&op); }

 private:
  std::shared_ptr<const void> module_;
  std::unordered_map<const ir::Op*, LoadedKernel> kernels_;
};

struct Region {
  DevicePointer address;
  std::int64_t bytes;
};

/// Makes the launches of one call.
class Launcher {
 public:
  Launcher(const Session& session, const Program& program) : session_(session), program_(program) {}

  /// It does not wait, unless the kernel's heaps may overflow. Such a kernel is run again with
  /// larger ones, once `written` has been put back as it was.
  void launch(const LoadedKernel& loaded, std::int64_t iterations, std::vector<std::int64_t> inputs,
              const std::vector<Region>& written);
  /// Throws the first failure of any kernel. It waits only if there can be a new one.
  void check();

 private:
  void enqueue(const LoadedKernel& loaded, std::int64_t iterations, const HeapBytes& heap_bytes,
               std::vector<std::int64_t>& inputs);
  Failure read_failure();
  [[noreturn]] void raise(const Failure& failure) const;

  const Session& session_;
  const Program& program_;
  DeviceTensor failure_;
  std::int64_t launches_ = 0;
  bool may_have_failed_ = false;
};

}  // namespace adjoin::cuda
