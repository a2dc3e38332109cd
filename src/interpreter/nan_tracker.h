// Finds where a NaN in a result came from.
//
// A NaN that is dropped on the way, as by `where`, is no fault, so the first to arise is often not
// the one to blame. Each is therefore given a number as it arises, which it carries in its payload
// through arithmetic and memory.
#pragma once

#include "ir/ir.h"

namespace adjoin::interpreter {

/// `interpret`, but if a result holds a NaN it throws ValueError at the op that made it.
ir::Tensors interpret_without_nans(const ir::Function& function, const ir::Tensors& arguments);

bool holds_nan(const ir::Tensor& tensor);

}  // namespace adjoin::interpreter
