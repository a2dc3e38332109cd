// Two kinds of failure: `fail` for the user's mistakes, `invariant` for ours.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "adjoin/error.h"

namespace adjoin {

/// Names an exception class where it must be data, as in the IR's `require`.
enum class ErrorKind : std::uint8_t { shape, type, index, value, trace, memory };

[[noreturn]] void raise(ErrorKind kind, Location where, const std::string& message);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, Location where, fmt::format_string<Args...> message,
                       Args&&... args) {
  raise(kind, where, fmt::format(message, std::forward<Args>(args)...));
}

[[noreturn]] void internal_error(std::string_view message,
                                 std::source_location at = std::source_location::current());

inline void invariant(bool holds, std::string_view message,
                      std::source_location at = std::source_location::current()) {
  if (!holds) internal_error(message, at);
}

}  // namespace adjoin
