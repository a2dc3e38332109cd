// Finds where a NaN in a result came from.
//
// A NaN that is discarded, as by `where`, is harmless, so the first to arise is often not the one
// to blame. Each NaN is therefore numbered as it arises, and carries that number in its payload
// through arithmetic and memory.
#pragma once

#include "ir/ir.h"

namespace adjoin::interpreter {

/// `interpret`, but if a result holds a NaN it throws ValueError at the op that made it.
ir::Tensors interpret_without_nans(const ir::Function& function, const ir::Tensors& arguments);

bool holds_nan(const ir::Tensor& tensor);

}  // namespace adjoin::interpreter
