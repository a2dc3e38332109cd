// Loop skewing. In a table that is filled cell by cell from its neighbours, as in dynamic
// programming or a Gauss-Seidel sweep, neither loop has independent iterations. A strip of rows can
// still advance together, if each stays some cells behind the one above it. Needs buffers.
//
//   for i: for j: t[i + 1, j + 1] = f(t[i, j + 1], t[i + 1, j])
//     =>   for strip: for wave: for row <independent>: the same at j = wave - row
//
// The accesses to each element keep their order, so no bit of the table changes.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

bool has_wavefronts(const ir::Function& function);
ir::Function skew_into_wavefronts(const ir::Function& function);

}  // namespace adjoin::loops
