// Merges the neighbouring axes that an op on whole arrays treats alike, if there are very many, as
// in the state of some qubits. Each axis would otherwise be a loop, too short for lanes.
//
//   f32[2, 2, 2, 2, 2, 2, 2], with axis 3 moved to the front
//     =>   f32[8, 2, 8], with axis 1 moved to the front, between two reshapes
//
// Ops on fewer axes keep them, since loops fuse less well across a reshape.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

bool has_many_axes(const ir::Function& function);
ir::Function merge_axes(const ir::Function& function);

}  // namespace adjoin::passes
