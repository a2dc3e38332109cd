// The ops `collective` and `collective_into`.
#pragma once

#include "ir/ir.h"
#include "mpi/collectives.h"

namespace adjoin::ir {

using mpi::Collective;

/// Nothing if they are not those of a collective.
std::optional<Collective> collective_of(const Attributes& attributes);
Attributes attributes_for(const Collective& collective);

/// A collective, or a call of an optimised function that can lead to one.
inline bool is_communication(const Op& op) {
  return op.code == OpCode::collective ||
         (op.code == OpCode::call && op.attributes.callee->properties().communicates);
}

/// The first in the function or in those that it leads to, or null.
const Op* find_collective(const Function& function);

}  // namespace adjoin::ir
