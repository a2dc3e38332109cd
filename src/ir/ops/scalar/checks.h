// The attributes of `require`.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include "support/errors.h"

namespace adjoin {

constexpr std::array<std::string_view, 6> names_of(ErrorKind /*any*/) {
  return {"shape", "type", "index", "value", "trace", "memory"};
}

}  // namespace adjoin

namespace adjoin::ir {

struct RequireAttributes {
  /// Each "{}" stands for the next of the op's details.
  std::string message;
  ErrorKind error = ErrorKind::value;
  /// The op cannot fail. It only keeps alive the checks that its details come from.
  bool always_holds = false;
  /// A user's check. It is an effect, so it runs even if nothing needs its result. Unlike other
  /// effects it may run again, and before or after other checks.
  bool is_assertion = false;

  void fields(auto& field) {
    field("message", message);
    field("error", error);
    field("always_holds", always_holds);
    field("is_assertion", is_assertion);
  }
  bool operator==(const RequireAttributes&) const = default;
};

}  // namespace adjoin::ir
