// Dependence analysis. A loop that updates an array in place has that array as its state, and so
// runs in order. It is marked independent if no iteration touches an element that another writes.
// Needs buffers.
//
//   for i: x[t + 1, i] = f(x[t, i - 1], x[t + 1, i])   =>   for i <independent>: the same
#pragma once

#include "ir/loop.h"

namespace adjoin::loops {

/// Those in which one iteration may write an element that another touches. The loop must have only
/// plain ops.
std::vector<const ir::Value*> arrays_with_dependences(const ir::Loop& loop);

/// Says whether it marked any loop.
bool mark_independent_loops(ir::Function& function);

}  // namespace adjoin::loops
