// Turns the many thin products and solves in a loop into a few large ones.
//
// `vmap` and the columns of a Jacobian are loops, so a matrix that all their iterations share is
// read once for each. Such a loop is distributed around its products (distribute.h), and products
// that any loop only adds up are moved after it (outer_products.h). Both need memory for each
// iteration, so a long loop is cut into strips first.
//
// Needs scalar loops, with what does not vary hoisted out of them. Each run takes the innermost
// loops.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Whether a dot or a routine stands in a loop.
bool has_products_in_loops(const ir::Function& function);

/// Whether it changed anything.
bool batch_products(ir::Function& function);

}  // namespace adjoin::passes
