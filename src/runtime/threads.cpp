#include "runtime/threads.h"

#include <dlfcn.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/headroom.h"

namespace adjoin::runtime {
namespace {

/// A thread's stack, doubled to allow for a larger `ulimit -s` and for OpenMP's own data.
constexpr std::int64_t bytes_for_a_thread = std::int64_t{16} << 20;

std::atomic<int> thread_limit = 0;
std::atomic<int> default_thread_limit = 0;

int within(int threads, const std::atomic<int>& limit) {
  const int most = limit.load(std::memory_order_relaxed);
  return most > 0 ? std::min(threads, most) : threads;
}

/// A host that calls from a parallel region of its own OpenMP has already filled the cores.
bool is_in_hosts_team() {
  static auto* const in_parallel =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_in_parallel"));
  // Calling `omp_in_parallel` would initialise LLVM's or Intel's OpenMP. Asking for its count of
  // threads does not, so do that first.
  static auto* const count_threads =
      reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, "__kmpc_global_num_threads"));
  return in_parallel && (!count_threads || count_threads(nullptr) > 1) && in_parallel() != 0;
}

/// OpenMP aborts if it cannot start a thread, so check for memory and start them here. OpenMP keeps
/// them for later regions. Returns how many may be used.
int start_threads(int threads) {
  thread_local int started = 1;
  if (threads <= started) return threads;
  if (!has_headroom((threads - started) * bytes_for_a_thread)) return started;
#pragma omp parallel num_threads(threads)
  {
#pragma omp barrier
  }
  return started = threads;
}

}  // namespace

void introduce_thread() {
  thread_local bool is_introduced = false;
  if (std::exchange(is_introduced, true)) return;
  cpu_set_t mask;
  const bool is_known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  omp_get_max_threads();
  if (is_known) sched_setaffinity(0, sizeof mask, &mask);
}

int usable_cores() {
  introduce_thread();
  return omp_get_num_procs();
}

int allowed_threads(int requested, std::int64_t most_useful) {
  introduce_thread();
  if (most_useful <= 1) return 1;
  const int wanted =
      requested > 0 ? requested : within(omp_get_max_threads(), default_thread_limit);
  const auto threads =
      static_cast<int>(std::min<std::int64_t>(within(wanted, thread_limit), most_useful));
  return threads == 1 || is_in_hosts_team() ? 1 : start_threads(threads);
}

void limit_threads(int most) { thread_limit = most; }

void limit_default_threads(int most) { default_thread_limit = most; }

}  // namespace adjoin::runtime
