// What a host application can ask of Adjoin as a whole.
#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "adjoin/error.h"

namespace adjoin {

/// A setting that is left out stays as it is.
// NOLINTBEGIN(readability-redundant-member-init): lets callers leave fields out.
struct Settings {
  /// The most threads that one call uses, whatever `jit` was given. 0 is no limit.
  std::optional<int> max_threads = {};
  /// For all arrays and scratch together. Past it, MemoryError is thrown. 0 is no limit.
  std::optional<std::int64_t> max_memory_bytes = {};
  /// Takes the place of ADJOIN_CACHE_DIR. An empty path switches the compile cache off.
  std::optional<std::filesystem::path> cache_folder = {};
};
// NOLINTEND(readability-redundant-member-init)

/// For the whole process, from now on.
void configure(const Settings& settings, Location where = Location::current());

/// While it lives, this thread's calls throw Cancelled soon after a stop is requested.
class StopScope {
 public:
  explicit StopScope(std::stop_token token);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  StopScope(StopScope&&) = delete;
  StopScope& operator=(StopScope&&) = delete;
  ~StopScope();

  /// Whether a stop was requested for this scope or for an enclosing one.
  bool is_stop_requested() const;

 private:
  std::stop_token token_;
  const StopScope* outer_;
};

/// Thrown by a call whose `StopScope` was asked to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace adjoin
