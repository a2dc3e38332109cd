// Where a function communicates with other ranks.
#pragma once

#include "ir/ir.h"

namespace adjoin::ir {

/// A collective, or a call of an optimised function that can lead to one.
inline bool is_communication(const Op& op) {
  return op.code == OpCode::collective ||
         (op.code == OpCode::call && op.callee()->properties().communicates);
}

/// The first collective in the function or in those that it leads to, or null.
const Op* find_collective(const Function& function);

}  // namespace adjoin::ir
