// Which ops of a block may change places.
#pragma once

#include <unordered_map>

#include "ir/analysis/flow.h"

namespace adjoin::passes {

class Dependences {
 public:
  struct Summary {
    ir::ValueSet uses;
    ir::Values references;
    ir::Values overwritten;
    bool is_stateful = false;
    /// Whether it may fail or never end. It must then stay on its side of every effect.
    bool may_fail = false;
  };

  const Summary& summary(const ir::Op& op);
  /// Call this after changing an op.
  void forget(const ir::Op& op) { summaries_.erase(&op); }

  /// Whether `later` must stay after `earlier`. An update must stay after the reads of its array,
  /// or it could no longer happen in place.
  bool depends(const ir::Op& later, const ir::Op& earlier);

  /// Reorders `ops` so that those at `first` and `second` are neighbours, and gives the new
  /// position of the first. Does nothing if an op between them has to stay there.
  std::optional<std::size_t> bring_together(std::vector<ir::Op*>& ops, std::size_t first,
                                            std::size_t second);

 private:
  std::unordered_map<const ir::Op*, Summary> summaries_;
};

}  // namespace adjoin::passes
