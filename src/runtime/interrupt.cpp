#include "runtime/interrupt.h"

#include <atomic>
#include <cstdint>
#include <ctime>

#include "runtime/host.h"
#include "support/fork_gate.h"

namespace adjoin::runtime {
namespace {

/// The check may wait several milliseconds for a lock, such as Python's, so it runs rarely.
constexpr std::int64_t milliseconds_between_checks = 100;

std::atomic<InterruptCheck> installed_check = nullptr;
thread_local std::int64_t next_check = 0;

std::int64_t rough_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1000000);
}

}  // namespace

void set_interrupt_check(InterruptCheck check) { installed_check = check; }

void poll_for_interrupt() {
  stop_if_requested();
  const InterruptCheck check = installed_check.load(std::memory_order_relaxed);
  if (!check || rough_milliseconds() < next_check || has_permit()) return;
  next_check = rough_milliseconds() + milliseconds_between_checks;
  check();
}

}  // namespace adjoin::runtime
