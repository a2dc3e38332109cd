#include "runtime/host.h"

#include <utility>

#include "runtime/memory.h"
#include "runtime/threads.h"
#include "support/errors.h"
#include "support/file_cache.h"

namespace adjoin {
namespace {

thread_local const StopScope* innermost_scope = nullptr;

}  // namespace

void configure(const Settings& settings, Location where) {
  if (settings.max_threads.value_or(0) < 0 || settings.max_memory_bytes.value_or(0) < 0)
    fail(ErrorKind::value, where, "a limit cannot be negative; give 0 for none");
  if (settings.cache_folder) FileCache::choose_folder(*settings.cache_folder);
  if (settings.max_threads) runtime::limit_threads(*settings.max_threads);
  if (settings.max_memory_bytes) runtime::limit_memory(*settings.max_memory_bytes);
}

StopScope::StopScope(std::stop_token token)
    : token_(std::move(token)), outer_(std::exchange(innermost_scope, this)) {}

StopScope::~StopScope() { innermost_scope = outer_; }

bool StopScope::is_stop_requested() const {
  return token_.stop_requested() || (outer_ && outer_->is_stop_requested());
}

const StopScope* runtime::stop_scope() { return innermost_scope; }

void runtime::stop_if_requested(const StopScope* scope) {
  if (scope && scope->is_stop_requested())
    throw Cancelled({}, "the call was cancelled through its StopScope");
}

}  // namespace adjoin
