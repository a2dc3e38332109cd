// Adds each slope of a function's result to its entry of the sparse matrix.
#pragma once

#include "sparsity/direct/direct.h"
#include "sparsity/direct/slopes.h"

namespace adjoin::sparsity {

/// Fills the open accumulator `entries`. The loops have the lengths of those that made the stores,
/// so they fuse with them, and a slope that no entry needs is never computed.
void assemble(ir::Builder& builder, ir::Value* entries, const Slopes& result,
              const std::vector<Store>& stores, const Destinations& destinations);

}  // namespace adjoin::sparsity
