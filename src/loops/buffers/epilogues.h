// Finds the loops that only add a bias to a dot or a convolution. The library's kernel can do that
// while the sums are still in registers. A loop that does more is left whole: it costs no more for
// the bias, and the library's own activations lose NaN.
#pragma once

#include "ir/flat_map.h"
#include "ir/ir.h"

namespace adjoin::loops {

struct Epilogues {
  /// For a dot or convolution, the vector to add along its last axis.
  ir::FlatMap<const ir::Op*, ir::Value*> biases;
  /// For a loop that has nothing left to do, the product that holds its result.
  ir::FlatMap<const ir::Op*, const ir::Value*> loops;
};

Epilogues find_epilogues(const ir::Function& function);

}  // namespace adjoin::loops
