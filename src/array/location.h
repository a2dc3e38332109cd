// The user's line that this thread is working for. Adjoin's own calls leave it unchanged.
#pragma once

#include <utility>

#include "support/errors.h"

namespace adjoin::trace {

Location here();

/// Restores the current line on destruction. It goes around calls into the user's code.
class LocationGuard {
 public:
  LocationGuard() = default;
  LocationGuard(const LocationGuard&) = delete;
  LocationGuard& operator=(const LocationGuard&) = delete;
  LocationGuard(LocationGuard&&) = delete;
  LocationGuard& operator=(LocationGuard&&) = delete;
  ~LocationGuard();

 private:
  Location saved_ = here();
};

/// `fail` at the current line.
template <class... Args>
[[noreturn]] void reject(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  fail(kind, here(), message, std::forward<Args>(args)...);
}

}  // namespace adjoin::trace
