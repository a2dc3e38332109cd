#include "runtime/host.h"

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "runtime/memory.h"
#include "support/errors.h"
#include "support/file_cache.h"

namespace adjoin {
namespace {

std::atomic<int> thread_limit = 0;
thread_local const StopScope* innermost_scope = nullptr;

}  // namespace

void configure(const Settings& settings, Location where) {
  if (settings.max_threads.value_or(0) < 0 || settings.max_memory_bytes.value_or(0) < 0)
    fail(ErrorKind::value, where, "a limit cannot be negative; give 0 for none");
  if (settings.cache_folder) FileCache::choose_folder(*settings.cache_folder);
  if (settings.max_threads) thread_limit = *settings.max_threads;
  if (settings.max_memory_bytes) runtime::limit_memory(*settings.max_memory_bytes);
}

StopScope::StopScope(std::stop_token token)
    : token_(std::move(token)), outer_(std::exchange(innermost_scope, this)) {}

StopScope::~StopScope() { innermost_scope = outer_; }

bool StopScope::is_stop_requested() const {
  return token_.stop_requested() || (outer_ && outer_->is_stop_requested());
}

int runtime::allowed_threads(int requested) {
  const int threads = requested > 0 ? requested : omp_get_max_threads();
  const int limit = thread_limit.load(std::memory_order_relaxed);
  return limit > 0 ? std::min(threads, limit) : threads;
}

const StopScope* runtime::stop_scope() { return innermost_scope; }

void runtime::stop_if_requested(const StopScope* scope) {
  if (scope && scope->is_stop_requested())
    throw Cancelled({}, "the call was cancelled through its StopScope");
}

}  // namespace adjoin
