// Evaluates a sparse derivative from one product for each colour. The products are the iterations
// of one loop, so they share the function's value and can run in SIMD lanes.
#pragma once

#include "library/sparse/problem.h"
#include "sparsity/colouring.h"

namespace adjoin::library {

sparsity::Compression choose_compression(const SparseProblem& problem);

/// Gives a function from the problem's arguments to the vector of the entries.
ir::Function evaluate_by_colours(const SparseProblem& problem,
                                 const sparsity::Compression& compression, const Entries& entries);

}  // namespace adjoin::library
