// Finds the loops that only add a bias to a dot or a convolution. The kernel of BLAS or oneDNN can
// add it in the same sweep. A loop that does more, such as an activation, is left whole: the bias
// costs it next to nothing, and oneDNN's own activations lose NaN.
#pragma once

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::loops {

struct Epilogues {
  /// For a dot or convolution, the vector to add along its last axis.
  ir::FlatMap<const ir::Op*, ir::Value*> biases;
  /// For each such loop, the result of the dot or convolution that replaces it.
  ir::FlatMap<const ir::Op*, const ir::Value*> loops;
};

Epilogues find_epilogues(const ir::Function& function);

}  // namespace adjoin::loops
