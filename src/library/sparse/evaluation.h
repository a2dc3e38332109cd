// Chooses between the two ways to evaluate a sparse derivative.
#pragma once

#include "adjoin/sparse.h"
#include "library/sparse/problem.h"
#include "sparsity/colouring.h"

namespace adjoin::library {

struct SparseEvaluation {
  /// From the problem's arguments to the vector of the entries.
  ir::Function function;
  /// The method that was chosen, which is never `automatic`.
  sparse::Method method = sparse::Method::colours;
};

SparseEvaluation write_evaluation(const SparseProblem& problem,
                                  const sparsity::Compression& compression, const Entries& entries,
                                  sparse::Method method);

}  // namespace adjoin::library
