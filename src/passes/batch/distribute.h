// Loop distribution of a batch around the products and solves in which the instances share a
// matrix:
//
//   for i { u = f(x[i]); v = dot(W, u); yield g(v) }
//
// becomes
//
//   U = for i { yield f(x[i]) };  V = dot(U, W^T);  for i { yield g(V[i]) }
//
// Where the product is in an inner loop whose length is the same for all instances, the two
// loops change places first. That is how a recurrent cell under `vmap` gets one product for each
// step.
#pragma once

#include "ir/cloner.h"
#include "passes/batch/distribution_plan.h"

namespace adjoin::passes {

/// Gives the batch's results. `copies` is the pass that has reached it.
ir::Values distribute(ir::Builder& builder, ir::Cloner& copies, const ir::Op& batch,
                      const DistributionPlan& plan);

}  // namespace adjoin::passes
