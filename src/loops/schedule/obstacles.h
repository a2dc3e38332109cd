// Explains a finished plan, for the profiler: why a loop has no lanes or threads, which loops only
// copy, and which buffers are kept for reverse mode.
#pragma once

#include <string>

#include "ir/analysis/flow.h"

namespace adjoin::loops {

// Each gives a clause that follows "because", for a loop that has none of them.
std::string obstacle_to_lanes(const ir::Op& loop);
std::string obstacle_to_threads(const ir::Op& loop);

/// Whether the loop stores elements just as it reads them, and does nothing else.
bool is_copy(const ir::Op& loop);

/// The buffers and tapes that the forward run makes, and the reverse one reads.
ir::ValueSet kept_for_reverse(const ir::Function& plan);

}  // namespace adjoin::loops
