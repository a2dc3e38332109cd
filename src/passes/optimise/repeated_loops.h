// Recognises a loop that computes some of the same state or sums as another, as the replay of a
// loop does once reverse mode's iteration has been fused with the forward one.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace adjoin::passes {

/// For each state of `later`, the state of `earlier` that always equals it, if there is one. Empty
/// if none does, or if two `while` loops differ in their conditions. Two `for` loops must have one
/// count.
using Repeats = std::vector<std::optional<std::size_t>>;
Repeats find_repeated_state(const ir::Op& earlier, const ir::Op& later);

/// Pairs of a sum or extremum in `block` and an earlier one there that has the same value.
std::vector<std::pair<ir::Value*, ir::Value*>> find_repeated_sums(const ir::Block& block);

}  // namespace adjoin::passes
