// For a loop that scatters whole rows, counts beforehand how many of them go to the same row.
// `widen_sums` needs this to know how long the sums are. It takes one step for each row, and so
// costs little beside the scatter.
#pragma once

#include "ir/cloner.h"

namespace adjoin::loops {

/// Emits a bound, as an i64, on how many of these adds within `loop` meet at one element. Null if
/// their places cannot be found cheaply before the loop runs. `outer` has copied what precedes it.
ir::Value* count_busiest_row(ir::Builder& builder, const ir::Cloner& outer, const ir::Op& loop,
                             const std::vector<const ir::Op*>& adds);

}  // namespace adjoin::loops
