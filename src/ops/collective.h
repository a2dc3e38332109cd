#pragma once

#include "ir/ir.h"

namespace adjoin::ops {

/// Runs a `collective_into` on its buffers. If it has a `callback`, that stands in for the ranks.
void run_collective(const ir::Attributes& attributes, Location where, const ir::Tensors& buffers);

/// A host function that does what a `collective` does.
runtime::Callback collective_as_callback(const ir::Op& op);

}  // namespace adjoin::ops
