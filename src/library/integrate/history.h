// Keeps something of every step, for results whose size depends on how many there were.
#pragma once

#include "library/integrate/state.h"

namespace adjoin::integrate {

/// A growing list of trees of one type. It must be made and closed in one block, around the loop
/// that writes to it.
class History {
 public:
  explicit History(const Leaves& like);

  /// Each position below the final count must be written once.
  void write(X position, const Leaves& entry) const;
  /// Each leaf has the entries along a new first axis.
  Leaves close(X count) const;

 private:
  ir::Values tapes_;
};

}  // namespace adjoin::integrate
