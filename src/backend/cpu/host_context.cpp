#include "backend/cpu/host_context.h"

#include <omp.h>

#include <algorithm>

#include "kernels/routines.h"
#include "runtime/interrupt.h"
#include "runtime/stack.h"
#include "runtime/threads.h"

namespace adjoin::cpu {
namespace {

using namespace kernels;
using namespace runtime;

constexpr std::size_t most_spare_blocks = 16;
constexpr std::int64_t largest_spare_block = std::int64_t{1} << 20;

constexpr std::int64_t calls_between_polls = 4096;

HostContext& host(Context* context) { return *static_cast<HostContext*>(context); }

runtime::Status report(Context* context, RoutineStatus status) {
  context->details[0] = static_cast<std::int64_t>(status);
  return status == RoutineStatus::done ? 0 : 1;
}

}  // namespace

HostContext::HostContext(int threads, PackedWeights* packed)
    : Context{.allocate = allocate_memory,
              .release = release_memory,
              .parallel_for = run_chunks,
              .dot = multiply,
              .convolve = slide_windows,
              .routine = call_routine,
              .poll = check_for_interrupt,
              .calls_until_poll = calls_between_polls,
              .stack_limit = runtime::stack_limit()},
      threads_(threads),
      packed_(packed) {}

HostContext::~HostContext() {
  std::ranges::for_each(live_, pool_return);
  std::ranges::for_each(spare_, pool_return);
}

void* HostContext::allocate_memory(Context* context, std::int64_t bytes) noexcept {
  if (bytes < 0 || bytes > max_allocation_bytes) return nullptr;
  const CalledFrom caller(__builtin_return_address(0));
  HostContext& self = host(context);
  if (void* block = recycles_memory() ? self.small_.allocate(bytes) : nullptr) return block;
  const auto fits = std::ranges::find_if(self.spare_, [&](Allocation spare) {
    return spare.capacity >= bytes && spare.capacity <= (4 * bytes) + 4096;
  });
  const Allocation allocation = fits == self.spare_.end() ? pool_acquire(bytes) : *fits;
  if (fits != self.spare_.end()) self.spare_.erase(fits);
  if (allocation.data) self.live_.push_back(allocation);
  if (const Tally* tally = self.root_->tally_; tally && allocation.data)
    note_allocation(allocation.data, bytes, *tally, __builtin_return_address(0));
  return allocation.data;
}

void HostContext::release_memory(Context* context, void* memory) noexcept {
  HostContext& self = host(context);
  if (self.small_.release(memory)) return;
  const auto found = std::find_if(self.live_.rbegin(), self.live_.rend(),
                                  [&](Allocation live) { return live.data == memory; });
  if (found == self.live_.rend()) return;
  const Allocation allocation = *found;
  self.live_.erase(std::next(found).base());
  if (allocation.capacity > largest_spare_block || !recycles_memory()) {
    pool_return(allocation);
    return;
  }
  if (is_profiling()) note_release(allocation.data, allocation.capacity);
  self.spare_.push_back(allocation);
  if (self.spare_.size() > most_spare_blocks) {
    pool_return(self.spare_.front());
    self.spare_.erase(self.spare_.begin());
  }
}

runtime::Status HostContext::run_chunks(Context* context, Task task, const void* captures,
                                        std::int64_t chunks) noexcept {
  const CalledFrom caller(__builtin_return_address(0));
  const int threads = allowed_threads(host(context).threads_, chunks);
  runtime::Status status = 0;
  if (threads <= 1) {
    for (std::int64_t k = 0; k < chunks && status == 0; ++k) status = task(context, captures, k);
    return status;
  }
  std::int64_t first_failure = chunks;
#pragma omp parallel num_threads(threads)
  {
    HostContext worker(1, host(context).packed_);
    worker.root_ = host(context).root_;
    worker.is_on_calling_thread_ = omp_get_thread_num() == 0;
    runtime::Status own = 0;
#pragma omp for schedule(static) nowait
    for (std::int64_t k = 0; k < chunks; ++k) {
      if (own != 0) continue;
      own = task(&worker, captures, k);
      if (own == 0) continue;
#pragma omp critical(adjoin_failure)
      if (k < first_failure) {
        first_failure = k;
        status = own;
        context->details = worker.details;
      }
    }
  }
  return status;
}

runtime::Status HostContext::check_for_interrupt(Context* context) noexcept {
  HostContext& root = *host(context).root_;
  context->calls_until_poll = calls_between_polls;
  try {
    stop_if_requested(root.stop_scope_);
    if (host(context).is_on_calling_thread_ && !root.is_interrupted_) poll_for_interrupt();
  } catch (...) {
    if (!root.is_interrupted_.exchange(true)) root.thrown = std::current_exception();
  }
  return root.is_interrupted_ ? 1 : 0;
}

runtime::Status HostContext::call_routine(Context* context, const RoutineCall* call) noexcept {
  const CalledFrom caller(__builtin_return_address(0));
  if (check_for_interrupt(context) != 0) return 1;
  return report(context, run_routine(*call, host(context).threads_));
}

runtime::Status HostContext::multiply(Context* context, const DotCall* call) noexcept {
  const CalledFrom caller(__builtin_return_address(0));
  if (check_for_interrupt(context) != 0) return 1;
  return report(context, run_dot(*call, host(context).threads_));
}

runtime::Status HostContext::slide_windows(Context* context, const ConvolutionCall* call) noexcept {
  const CalledFrom caller(__builtin_return_address(0));
  if (check_for_interrupt(context) != 0) return 1;
  const HostContext& self = host(context);
  return report(context, run_convolution(*call, self.threads_, self.packed_));
}

}  // namespace adjoin::cpu
