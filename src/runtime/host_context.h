// The context for code that runs in this process: pooled memory, OpenMP and library kernels.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "runtime/context.h"
#include "runtime/host.h"
#include "runtime/kernels.h"
#include "runtime/memory.h"

namespace adjoin::runtime {

class HostContext : public Context {
 public:
  /// With `threads` = 0, OpenMP decides. Results and callbacks are left to a derived class.
  HostContext(int threads, PackedWeights* packed);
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
  static void* allocate_memory(Context* context, std::int64_t bytes) noexcept;
  static void release_memory(Context* context, void* memory) noexcept;
  static Status run_chunks(Context* context, Task task, const void* captures,
                           std::int64_t chunks) noexcept;
  static Status multiply(Context* context, const DotCall* call) noexcept;
  static Status slide_windows(Context* context, const ConvolutionCall* call) noexcept;
  static Status call_routine(Context* context, const RoutineCall* call) noexcept;

  static Status check_for_interrupt(Context* context) noexcept;

  int threads_;
  const StopScope* stop_scope_ = stop_scope();
  PackedWeights* packed_;
  /// A worker has a context of its own, and this is that of the call.
  HostContext* root_ = this;
  bool is_on_calling_thread_ = true;
  std::atomic<bool> is_interrupted_ = false;
  std::vector<Allocation> live_;
  /// Kept for the next request, so that an allocation in a loop takes no lock.
  std::vector<Allocation> spare_;
};

}  // namespace adjoin::runtime
