// The context for code that runs in this process: pooled memory, OpenMP and BLAS or oneDNN.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "kernels/dispatch.h"
#include "runtime/context.h"
#include "runtime/host.h"
#include "runtime/memory.h"
#include "runtime/sampling.h"
#include "runtime/small_scratch.h"

namespace adjoin::cpu {

class HostContext : public runtime::Context {
 public:
  /// With `threads` = 0, OpenMP decides. Results and callbacks are left to a derived class.
  HostContext(int threads, kernels::PackedWeights* packed);
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  HostContext(HostContext&&) = delete;
  HostContext& operator=(HostContext&&) = delete;
  ~HostContext();

 protected:
  /// An exception from the host waits here until the generated code, which cannot unwind, has
  /// returned.
  std::exception_ptr thrown;

 private:
  static void* allocate_memory(runtime::Context* context, std::int64_t bytes) noexcept;
  static void release_memory(runtime::Context* context, void* memory) noexcept;
  static runtime::Status run_chunks(runtime::Context* context, runtime::Task task,
                                    const void* captures, std::int64_t chunks) noexcept;
  static runtime::Status multiply(runtime::Context* context, const runtime::DotCall* call) noexcept;
  static runtime::Status slide_windows(runtime::Context* context,
                                       const runtime::ConvolutionCall* call) noexcept;
  static runtime::Status call_routine(runtime::Context* context,
                                      const runtime::RoutineCall* call) noexcept;

  static runtime::Status check_for_interrupt(runtime::Context* context) noexcept;

  int threads_;
  const StopScope* stop_scope_ = runtime::stop_scope();
  kernels::PackedWeights* packed_;
  const runtime::Tally* tally_ = runtime::is_profiling() ? runtime::Sampled::current() : nullptr;
  /// Each worker thread has a context of its own. This points to that of the whole call.
  HostContext* root_ = this;
  bool is_on_calling_thread_ = true;
  std::atomic<bool> is_interrupted_ = false;
  std::vector<runtime::Allocation> live_;
  /// Kept for the next request, so that an allocation in a loop takes no lock.
  std::vector<runtime::Allocation> spare_;
  runtime::SmallScratch small_;
};

}  // namespace adjoin::cpu
