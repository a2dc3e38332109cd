#include "ir/analysis/callbacks.h"

#include "ir/analysis/queries.h"

namespace adjoin::ir {

bool calls_the_host(const Op& op) {
  bool found = false;
  const auto look = [&](const Op& inner) { found |= is_callback(inner); };
  for (const Block* region : op.regions) {
    walk(*region, [&](const Op& inner) {
      look(inner);
      if (found || !inner.callee()) return;
      for (const Function* callee : reachable_functions(*inner.callee())) {
        walk(*callee->body(), look);
      }
    });
  }
  return found;
}

}  // namespace adjoin::ir
