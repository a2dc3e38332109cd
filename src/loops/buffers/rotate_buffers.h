// Lets the buffers of a loop change places, where each iteration ends by copying one over another:
// a stencil's new state over its old, or two states over each other. Needs buffers and lanes, and
// leaves alone what is within lanes.
//
//   for: t = alloc; t <- f(s); s <- t   =>   for with (a, b): pool[b] <- f(pool[a]); yield b, a
//
// The buffers become parts of one pool, and their offsets become state.
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

bool has_buffers_to_rotate(const ir::Function& function);
ir::Function rotate_buffers(const ir::Function& function);

}  // namespace adjoin::loops
