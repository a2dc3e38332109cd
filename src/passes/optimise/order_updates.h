// Moves reads of an array ahead of its update, so that the update can happen in place. In
// x.at(i).set(x(j)).at(j).set(x(i)) the last read is traced after the first update, and would
// otherwise cost a copy of x.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

void order_updates(ir::Function& function);

}  // namespace adjoin::passes
