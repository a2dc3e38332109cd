// Where a function calls host code.
#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

inline bool is_callback(const Op& op) {
  return op.code == OpCode::callback || op.code == OpCode::callback_into;
}

inline bool is_pure_callback(const Op& op) {
  return is_callback(op) && op.as<CallbackAttributes>().pure;
}

/// Whether there is a callback in the op's regions, or in the functions that those call.
bool calls_the_host(const Op& op);

}  // namespace adjoin::ir
