// Finds where a model decides: its comparisons, roundings and signs that depend on t or y, and that
// reach its result. Only there can it jump.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace adjoin::integrate {

/// A function with the model's parameters, of which the last `varying` are t and y. It gives two
/// f64 arrays of one shape for each decision: its level, which is the outcome as a number, and its
/// margin, a smooth quantity that passes a fixed value where the level changes.
///
/// A decision in a loop of varying length has only sums of these. The first pair holds them.
/// Gives nothing if the model has no decisions.
std::optional<ir::Function> decisions_of(const ir::Function& model, std::size_t varying);

}  // namespace adjoin::integrate
