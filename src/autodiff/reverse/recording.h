// Decides what the forward run of a loop or branch saves, and makes it do so.
//
// The reverse sweep runs each iteration again before reversing it (see replay.h), so a sum of
// independent terms saves next to nothing. These are saved:
//   - the state of each iteration, except an array that is updated in place;
//   - what is read from such an array, so that a step that touches one element stays O(1);
//   - the results of effects, which must not happen again;
//   - decisions on sums, whose last bits a replay might change (decisions.h);
//   - in a loop along a vector, the results of functions such as exp;
//   - in a loop with state, its branch conditions, and results and conditions that cost more to
//     compute than load.
// Whatever the reverse sweep turns out not to need is removed later as dead code.
#pragma once

#include <unordered_map>

#include "ir/analysis/flow.h"
#include "ir/builder.h"

namespace adjoin::autodiff {

/// Where a value can be found afterwards. The indices are values of the forward op, which its
/// replay computes again.
struct Saved {
  ir::Value* storage = nullptr;
  ir::Values indices;
};

struct Recording {
  std::unordered_map<const ir::Value*, Saved> saved;
  /// For a loop, how many iterations ran.
  ir::Value* trip_count = nullptr;
};

/// Whether the result of `op`, which lies within `root`, can be saved with no loss of SIMD lanes or
/// threads.
bool is_cheap_to_save(const ir::Op& op, const ir::Op& root);

/// Adds state, results and tapes to `root`. New reads of active arrays join `active`.
Recording record(ir::Builder& builder, ir::Op& root, ir::ValueSet& active);

}  // namespace adjoin::autodiff
