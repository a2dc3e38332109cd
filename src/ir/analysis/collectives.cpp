#include "ir/analysis/collectives.h"

#include "ir/analysis/queries.h"

namespace adjoin::ir {

const Op* find_collective(const Function& function) {
  const Op* found = nullptr;
  for (const Function* part : reachable_functions(function)) {
    walk(*part->body(), [&](const Op& op) {
      if (!found && (op.code == OpCode::collective || op.code == OpCode::collective_into))
        found = &op;
    });
  }
  return found;
}

}  // namespace adjoin::ir
