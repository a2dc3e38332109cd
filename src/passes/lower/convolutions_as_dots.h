// Turns each convolution into a dot with the matrix of its input's windows, for a library that has
// dots alone. The input's gradient gathers from such a matrix, so nothing is scattered.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function convolutions_as_dots(const ir::Function& function);

}  // namespace adjoin::passes
