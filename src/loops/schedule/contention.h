// Which iterations of an independent loop can add to the same element of an accumulator.
#pragma once

#include "ir/loop.h"

namespace adjoin::loops {

struct Contention {
  /// Any two iterations might add to the same element of these.
  ir::Values accumulators;
  /// For the others, only two that lie at most this far apart.
  std::int64_t band = 0;
  /// It adds to shared memory through a view, so that neither of those is known.
  bool is_hidden = false;
};

Contention find_contention(const ir::Loop& loop);

}  // namespace adjoin::loops
