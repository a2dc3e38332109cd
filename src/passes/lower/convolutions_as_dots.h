// Turns each convolution into a dot with the matrix of its input's windows (im2col). A GPU needs
// this, since cuBLAS has only dots.
//
//   convolve(x, w)   =>   dot(windows(x), reshape(w))
//
// The input's gradient gathers from a matrix of that form, so nothing is scattered.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

ir::Function convolutions_as_dots(const ir::Function& function);

}  // namespace adjoin::passes
