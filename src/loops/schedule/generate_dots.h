// Writes out the dots that would go to a library, for code that has none. Needs buffers.
//
// Columns come outermost, and each copies its column of the second matrix. Once `vectorise` has put
// them in lanes, that copy is a packed panel, and a few rows at a time keep their sums in
// registers.
#pragma once

#include "ir/ir.h"
#include "support/machine.h"

namespace adjoin::loops {

ir::Function generate_dots(const ir::Function& function, const Machine& machine);

}  // namespace adjoin::loops
