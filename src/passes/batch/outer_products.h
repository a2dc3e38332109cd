// Moves the products that a loop only adds up to after the loop, where they are one product:
//
//   for t { acc += dot(g_t, x_t^T) }    becomes    G, X = for t { yield g_t, x_t };  acc +=
//   dot(G^T, X)
//
// That is the gradient of a matrix that is used in each step of a loop, or by each instance of a
// batch.
#pragma once

#include "ir/cloner.h"

namespace adjoin::passes {

struct SummedProduct {
  const ir::Op* dot;
  /// The loops that add its result to an accumulator, and the add within them.
  const ir::Op* nest;
  const ir::Op* add;
};

/// The thin dots in a `for` whose results are only added to an accumulator from outside it.
std::vector<SummedProduct> find_summed_products(const ir::Op& loop);
/// The memory that their factors take for each iteration.
double bytes_of_factors(const std::vector<SummedProduct>& products);

/// Emits the loop and then the products, and gives the loop's results. `copies` is the pass that
/// has reached it.
ir::Values sum_after_loop(ir::Builder& builder, ir::Cloner& copies, const ir::Op& loop,
                          const std::vector<SummedProduct>& products);

}  // namespace adjoin::passes
