#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

/// The last of the `ints` of a callback whose host function is promised to be pure.
inline constexpr std::int64_t pure_callback_mark = -1;

inline bool is_callback(const Op& op) {
  return op.code == OpCode::callback || op.code == OpCode::callback_into;
}

inline bool is_pure_callback(const Op& op) {
  return is_callback(op) && !op.attributes.ints.empty() &&
         op.attributes.ints.back() == pure_callback_mark;
}

/// Whether there is a callback in its regions, or in what those call.
bool calls_the_host(const Op& op);

}  // namespace adjoin::ir
