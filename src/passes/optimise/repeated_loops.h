// Recognises a loop that computes some of the same state or sums as another, as the replay of a
// loop does once reverse mode's iteration has been fused with the forward one.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace adjoin::passes {

/// For each state of `later`, the state of `earlier` that always equals it, if there is one. Empty
/// if none does, or if two `while` loops differ in their conditions. Two `for` loops must have one
/// count. `later` may read what `earlier` stacked, as a replay reads the decisions that were saved.
using Repeats = std::vector<std::optional<std::size_t>>;
Repeats find_repeated_state(const ir::Op& earlier, const ir::Op& later);

/// Replaces each sum, product and factorisation by an earlier one in its block that has the same
/// value, even if other loops have made their operands. Says whether there was one.
bool share_repeats(ir::Function& function);

}  // namespace adjoin::passes
