// Adds each slope of a function's result to its entry of the sparse matrix.
#pragma once

#include "sparsity/direct/direct.h"
#include "sparsity/direct/slopes.h"

namespace adjoin::sparsity {

/// Fills the open accumulator `entries`. Its loops have the same lengths as those that computed the
/// stores, so the two fuse, and a slope that no entry needs is never computed.
void assemble(ir::Builder& builder, ir::Value* entries, const Slopes& result,
              const std::vector<Store>& stores, const Destinations& destinations);

}  // namespace adjoin::sparsity
