// Which iterations of an independent loop can add to the same element of an accumulator.
#pragma once

#include "ir/loop.h"

namespace adjoin::loops {

struct Contention {
  /// Any two iterations might add to the same element of these.
  ir::Values accumulators;
  /// In the other accumulators, only iterations at most this far apart add to the same element.
  std::int64_t band = 0;
  /// The loop adds to shared memory through a view, so the two fields above may be incomplete.
  bool is_hidden = false;
};

Contention find_contention(const ir::Loop& loop);

}  // namespace adjoin::loops
